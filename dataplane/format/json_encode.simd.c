#include "dataplane/format/json_encode.h"

#include <math.h>

#include "dataplane/base/number.h"
#include "dataplane/base/simd.h"

#define LONGEST_ESCAPE 6 /* \u001f */

static char *write_escape(char *out, char c)
{
    static const char letters['\\' + 1] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                           ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    *out++ = '\\';
    if (letters[(uint8_t)c]) {
        *out++ = letters[(uint8_t)c];
        return out;
    }
    out = mempcpy(out, "u00", 3);
    *out++ = (char)('0' + (c >> 4));
    *out++ = "0123456789abcdef"[c & 15];
    return out;
}

static ALWAYS_INLINE size_t string_room(struct str text)
{
    return text.len * LONGEST_ESCAPE + 2;
}

static ALWAYS_INLINE char *write_string(char *out, struct str text)
{
    *out++ = '"';
    for (const char *p = text.ptr, *end = p + text.len;;) {
        block bytes = block_load(p);
        block_store(out, bytes);
        size_t left = (size_t)(end - p);
        uint64_t controls = block_unprintable(bytes) & ~block_non_ascii(bytes);
        uint64_t escapes =
            (block_match(bytes, '"') | block_match(bytes, '\\') | controls) & mask_below(left);
        if (UNLIKELY(escapes)) {
            p += mask_first(escapes);
            out = write_escape(out + mask_first(escapes), *p++);
        } else if (LIKELY(left <= BLOCK_BYTES)) {
            out[left] = '"';
            return out + left + 1;
        } else {
            p += BLOCK_BYTES;
            out += BLOCK_BYTES;
        }
    }
}

static ALWAYS_INLINE char *write_bool(char *out, bool value)
{
    memcpy(out, value ? "true " : "false", 6);
    return out + 5 - value;
}

static bool put_float(struct buffer *out, double value)
{
    bool finite = isfinite(value);
    if (!finite)
        buffer_put(out, '"');
    buffer_commit(out, float_format(buffer_reserve(out, NUMBER_TEXT_MAX), value));
    if (!finite)
        buffer_put(out, '"');
    return finite;
}

/* Replaces the comma that followed the last item, if there was one. */
static void close_container(struct buffer *out, char close)
{
    out->len -= out->data[out->len - 1] == ',';
    buffer_put(out, close);
}

static bool put_row(struct buffer *out, const struct vec *vec, size_t row)
{
    bool exact = true;
    buffer_put(out, '{');
    for (size_t i = 0; i < vec->type->n_fields; i++) {
        const Field *field = vec->type->fields[i];
        const struct vec *child = &vec->children[i];
        if (field->overflow) {
            if (vec_is_null(child, row))
                continue;
            buffer_append(out, (struct str){child->strs[row].ptr + 1, child->strs[row].len - 2});
        } else {
            size_t length = strlen(field->name);
            /* The name is not padded, so it is escaped from a copy at the far end of the room. */
            size_t room = length * LONGEST_ESCAPE + 2 + PADDING;
            char *end = buffer_reserve(out, room + length);
            struct str name = {memcpy(end + room, field->name, length), length};
            buffer_commit(out, write_string(end, name));
            buffer_put(out, ':');
            exact &= ISA_NAME(json_put_value)(out, child, row);
        }
        buffer_put(out, ',');
    }
    close_container(out, '}');
    return exact;
}

static bool put_elements(struct buffer *out, const struct vec *vec, size_t row)
{
    bool exact = true;
    bool is_map = vec->type->kind == KIND__MAP;
    struct span span = vec->spans[row];
    buffer_put(out, is_map ? '{' : '[');
    for (size_t at = span.start; at < span.start + span.count; at++) {
        const struct vec *element = vec->children;
        if (is_map) {
            ISA_NAME(json_put_value)(out, &element->children[0], at);
            buffer_put(out, ':');
            element = &element->children[1];
        }
        exact &= ISA_NAME(json_put_value)(out, element, at);
        buffer_put(out, ',');
    }
    close_container(out, is_map ? '}' : ']');
    return exact;
}

bool ISA_NAME(json_put_value)(struct buffer *out, const struct vec *vec, size_t row)
{
    switch (vec_is_null(vec, row) ? KIND__NULL : vec->type->kind) {
    case KIND__BOOL:
        buffer_commit(out, write_bool(buffer_reserve(out, sizeof "false"), vec->bools[row]));
        return true;
    case KIND__INT:
        buffer_commit(out, int_format(buffer_reserve(out, NUMBER_TEXT_MAX), vec->ints[row]));
        return true;
    case KIND__FLOAT:
        return put_float(out, vec->floats[row]);
    case KIND__STRING:
        buffer_commit(
            out, write_string(buffer_reserve(out, string_room(vec->strs[row])), vec->strs[row]));
        return true;
    case KIND__BYTES:
        buffer_put(out, '"');
        buffer_append_base64(out, vec->strs[row]);
        buffer_put(out, '"');
        return true;
    case KIND__JSON:
        buffer_append(out, vec->strs[row]);
        return true;
    case KIND__ROW:
        return put_row(out, vec, row);
    case KIND__LIST:
    case KIND__MAP:
        return put_elements(out, vec, row);
    default:
        buffer_append(out, STR("null"));
        return true;
    }
}

/* The same text as put_row(), with the names ready and the common kinds in line. */
static ALWAYS_INLINE bool put_prepared_row(const struct json_encoder *encoder,
                                           const struct batch *batch, size_t row,
                                           struct buffer *out)
{
    bool exact = true;
    size_t room = encoder->fixed_bytes;
    char *end = buffer_reserve(out, room);
    for (size_t i = 0, count = batch->type->n_fields; i < count; i++) {
        const struct vec *column = &batch->columns[i];
        Kind kind = vec_is_null(column, row) ? KIND__NULL : column->type->kind;
        end = str_copy_padded(end, encoder->leads[i]);
        if (kind == KIND__INT) {
            end = int_format(end, column->ints[row]);
        } else if (kind == KIND__FLOAT && LIKELY(isfinite(column->floats[row]))) {
            end = float_format(end, column->floats[row]);
        } else if (kind == KIND__STRING) {
            buffer_commit(out, end);
            end = write_string(buffer_reserve(out, string_room(column->strs[row]) + room),
                               column->strs[row]);
        } else {
            buffer_commit(out, end);
            exact &= ISA_NAME(json_put_value)(out, column, row);
            end = buffer_reserve(out, room);
        }
    }
    *end++ = '}';
    buffer_commit(out, end);
    return exact;
}

void ISA_NAME(json_encode_rows)(const struct json_encoder *encoder, const struct batch *batch,
                                struct buffer *out, size_t *lengths, struct faults *faults)
{
    struct vec rows = batch_as_vec(batch);
    bool prepared = batch->type->n_fields && !type_has_overflow(batch->type);
    for (size_t row = 0; row < batch->count; row++) {
        size_t start = out->len;
        bool exact =
            prepared ? put_prepared_row(encoder, batch, row, out) : put_row(out, &rows, row);
        lengths[row] = out->len - start;
        buffer_put(out, '\n');
        if (UNLIKELY(!exact)) {
            out->len = start;
            faults_add(faults, row, REASON__FAILED, "JSON cannot hold an infinity or a NaN");
        }
    }
}
