#include "dataplane/format/csv_encode.h"

#include "dataplane/base/number.h"
#include "dataplane/base/simd.h"
#include "dataplane/format/csv_value.h"
#include "dataplane/format/json_encode.h"
#include "dataplane/format/json_scan.h"

/* Every byte a doubled quote, and then two more, an apostrophe and a delimiter. */
static ALWAYS_INLINE size_t text_room(struct str text)
{
    return 2 * text.len + 4;
}

static ALWAYS_INLINE bool is_space(char c)
{
    return c == ' ' || c == '\t';
}

/* Copies the text, and returns whether it holds anything that needs quotes. */
static ALWAYS_INLINE bool copy_and_check(char *out, struct str text, char delimiter)
{
    uint64_t special = 0;
    size_t at = 0;
    do {
        block bytes = block_load(text.ptr + at);
        block_store(out + at, bytes);
        block found = (bytes == block_of(delimiter)) | (bytes == block_of('"')) |
                      (bytes == block_of('\n')) | (bytes == block_of('\r'));
        special |= block_non_ascii(found) & mask_below(text.len - at);
        at += BLOCK_BYTES;
    } while (at < text.len);
    return special;
}

static NOINLINE char *write_unusual_text(const CsvDialect *dialect, char *out, struct str text)
{
    bool quoted = !text.len || copy_and_check(out, text, (char)dialect->delimiter) ||
                  is_space(text.ptr[0]) || is_space(text.ptr[text.len - 1]);
    *out = '"';
    out += quoted;
    if (dialect->escapes_formulas && csv_is_formula(text))
        *out++ = '\'';
    for (size_t i = 0; i < text.len; i++) {
        out[0] = text.ptr[i];
        out[1] = '"';
        out += 1 + (text.ptr[i] == '"');
    }
    *out = '"';
    return out + quoted;
}

static ALWAYS_INLINE char *write_text(const CsvDialect *dialect, char *out, struct str text)
{
    /* Spaces, and all that a formula can start with, come before '.' but for these two. */
    uint8_t first = (uint8_t)*text.ptr;
    bool usual = text.len && (first > '-') & (first != '=') & (first != '@') &
                                 !is_space(text.ptr[text.len - 1]);
    if (LIKELY(usual && !copy_and_check(out, text, (char)dialect->delimiter)))
        return out + text.len;
    return write_unusual_text(dialect, out, text);
}

/* Bytes, containers and JSON, as JSON has them. A string loses its quotes. */
static COLD struct str as_text(struct arena *arena, const struct vec *column, size_t row)
{
    struct buffer json = {0};
    json_put_value(&json, column, row);
    struct str text = {arena_string(arena, buffer_view(&json)), json.len};
    buffer_free(&json);
    struct json_scanner scanner = {.arena = arena, .end = text.ptr + text.len};
    if (*text.ptr == '"')
        scan_string(&scanner, text.ptr, &text);
    return text;
}

/* Readers pass over a blank record, so it gets a `""`: where that too reads as null, if it can. */
static COLD char *write_null_row(const CsvDialect *dialect, char *out, const Type *row,
                                 size_t count)
{
    size_t marked = 0;
    while (marked + 1 < count && row->fields[marked]->type->kind == KIND__STRING)
        marked++;
    memset(out, (int)dialect->delimiter, count + 2);
    out[marked] = out[marked + 1] = '"';
    return out + MAX(count, 1) + 2;
}

static ALWAYS_INLINE char *write_number(const CsvDialect *dialect, char *out, double value)
{
    char *end = float_format(out, value);
    char *point = UNLIKELY(dialect->decimal == ',') ? memchr(out, '.', (size_t)(end - out)) : NULL;
    if (point)
        *point = ',';
    return end;
}

void ISA_NAME(csv_encode_rows)(const CsvDialect *dialect, const struct batch *batch,
                               struct buffer *out, size_t *lengths, struct faults *faults)
{
    const bool has_overflow = type_has_overflow(batch->type);
    const size_t count = batch->type->n_fields - has_overflow;
    const size_t fixed_room = (count + 1) * NUMBER_TEXT_MAX;
    const char delimiter = (char)dialect->delimiter;
    const struct vec *const columns = batch->columns, *const columns_end = columns + count;
    for (size_t row = 0; row < batch->count; row++) {
        if (UNLIKELY(has_overflow) && !vec_is_null(columns_end, row)) {
            faults_add(faults, row, REASON__SCHEMA_MISMATCH,
                       "the row has fields that the first rows lacked, and so no column for them");
            continue;
        }
        size_t start = out->len;
        char *p = buffer_reserve(out, fixed_room);
        for (const struct vec *column = columns; column < columns_end; column++, *p++ = delimiter) {
            Kind kind = column->type->kind;
            if (vec_is_null(column, row))
                continue;
            if (kind == KIND__INT) {
                p = int_format(p, column->ints[row]);
            } else if (kind == KIND__FLOAT) {
                p = write_number(dialect, p, column->floats[row]);
            } else if (kind == KIND__BOOL) {
                memcpy(p, column->bools[row] ? "True " : "False", 6);
                p += 5 - column->bools[row];
            } else {
                struct str text = LIKELY(kind == KIND__STRING)
                                      ? column->strs[row]
                                      : as_text(faults->arena, column, row);
                buffer_commit(out, p);
                p = write_text(dialect, buffer_reserve(out, text_room(text) + fixed_room), text);
            }
        }
        if (UNLIKELY(p == out->data + start + count))
            p = write_null_row(dialect, out->data + start, batch->type, count);
        p[-1] = '\n';
        buffer_commit(out, p);
        lengths[row] = out->len - start - 1;
    }
}

struct str ISA_NAME(csv_encode_header)(struct arena *arena, const CsvDialect *dialect,
                                       const Type *row)
{
    struct buffer line = {0};
    for (size_t i = 0; i < row->n_fields - type_has_overflow(row); i++) {
        struct str name = str_of(arena_string(arena, str_of(row->fields[i]->name)));
        if (i)
            buffer_put(&line, (char)dialect->delimiter);
        buffer_commit(&line, write_text(dialect, buffer_reserve(&line, text_room(name)), name));
    }
    struct str header = {arena_string(arena, buffer_view(&line)), line.len};
    buffer_free(&line);
    return header;
}
