#include "dataplane/format/csv_infer.h"

#include "dataplane/format/csv_value.h"

#define SHOWN_VALUE_BYTES 40

/* With this many more words than numbers, a column needs no more study. */
#define PLAINLY_TEXT 16

/* All that has been seen in one column. */
struct csv_sketch {
    bool kinds[KIND__STRING + 1]; /* NULL: a word for it, or quotes round nothing */
    int64_t numbers_over_words;
    const char *word; /* the first value that is only text, and where */
    bool too_long_for_float;
    bool proves[2];        /* that the decimal mark is a point; that it is a comma */
    bool unsure[2];        /* has 1.234; has 1,234 */
    const char *ambiguous; /* the first value that is, and where */
};

static const char *cite(struct csv_inference *inference, const struct csv_header *header,
                        struct str text)
{
    return arena_printf(&inference->arena, "%s has '%.*s'", header->path.ptr,
                        STR_ARGS(utf8_truncate(text, SHOWN_VALUE_BYTES)));
}

static void study(struct csv_inference *inference, const struct csv_header *header,
                  struct csv_sketch *sketch, struct csv_cell cell)
{
    int64_t unused;
    if (sketch->numbers_over_words < -PLAINLY_TEXT || (!cell.text.len && !cell.quoted))
        return;
    if (csv_plain_int(cell.text, &unused)) {
        sketch->kinds[KIND__INT] = true;
        sketch->numbers_over_words++;
        return;
    }
    struct csv_value value =
        csv_value_of(cell.text, (char)inference->dialect->decimal, header->marks.delimiter);
    if (value.unsure)
        sketch->unsure[value.unsure == ','] = true;
    else
        sketch->kinds[value.code ? KIND__STRING : value.kind] = true;
    if (value.decimal)
        sketch->proves[value.decimal == ','] = true;
    sketch->too_long_for_float |= value.too_long_for_float;
    if (value.ambiguous && !sketch->ambiguous)
        sketch->ambiguous = cite(inference, header, cell.text);
    if (value.kind == KIND__STRING && !sketch->word)
        sketch->word = cite(inference, header, cell.text);
    sketch->numbers_over_words += value.kind == KIND__STRING ? -1 : value.kind >= KIND__INT;
}

static int *find_columns(struct csv_inference *inference, const struct csv_header *header)
{
    int *indexes = ARENA_ARRAY(&inference->scratch, int, header->count);
    csv_header_match(header, inference->names, inference->count, indexes);
    for (size_t i = 0; i < header->count; i++) {
        if (indexes[i] >= 0)
            continue;
        size_t count = inference->count;
        indexes[i] = (int)count;
        ARENA_PUSH(&inference->arena, inference->sketches, count, (struct csv_sketch){0});
        ARENA_PUSH(&inference->arena, inference->names, inference->count,
                   arena_string(&inference->arena, str_of(header->names[i])));
    }
    return indexes;
}

void csv_inference_learn(struct csv_inference *inference, const struct csv_header *header,
                         const struct str *records, size_t count)
{
    struct arena *scratch = &inference->scratch;
    const int *indexes = find_columns(inference, header);
    struct str *raw = ARENA_ARRAY(scratch, struct str, header->count);
    struct csv_cell *cells = ARENA_ARRAY(scratch, struct csv_cell, header->count);
    for (const struct str *record = records; record < records + count; record++) {
        size_t width = csv_cells(header->marks, *record, raw, header->count);
        width = MIN(width, header->count);
        struct str rest =
            str_between(raw[width - 1].ptr + raw[width - 1].len, record->ptr + record->len);
        bool sound = csv_is_blank(header->marks, rest) && utf8_valid_prefix(*record) == record->len;
        for (size_t i = 0; i < width && sound; i++) {
            cells[i] = csv_unquote(scratch, raw[i]);
            sound = !cells[i].problem;
        }
        for (size_t i = 0; i < width && sound; i++)
            study(inference, header, &inference->sketches[indexes[i]], cells[i]);
        inference->row_count += sound;
    }
    arena_rewind(scratch, (struct arena_mark){0});
}

const char *csv_inference_remark(const struct csv_inference *inference, struct arena *arena)
{
    for (size_t i = 0; i < inference->count; i++)
        if (inference->sketches[i].word && inference->sketches[i].numbers_over_words > 0)
            return arena_printf(
                arena,
                "column '%s' is mostly numbers, but is read as text because %s there. With a "
                "`schema` that makes it a number, such rows are dead letters.",
                inference->names[i], inference->sketches[i].word);
    return "";
}

static Kind kind_of(const struct csv_sketch *sketch, bool decimal_comma)
{
    bool floats = sketch->kinds[KIND__FLOAT] || sketch->unsure[decimal_comma];
    bool numbers = floats || sketch->kinds[KIND__INT] || sketch->unsure[!decimal_comma];
    if (sketch->kinds[KIND__STRING] || (floats && sketch->too_long_for_float))
        return KIND__STRING;
    if (sketch->kinds[KIND__BOOL])
        return numbers ? KIND__STRING : KIND__BOOL;
    if (numbers)
        return floats ? KIND__FLOAT : KIND__INT;
    return sketch->kinds[KIND__NULL] ? KIND__STRING : KIND__NULL;
}

Type *csv_inference_schema(const struct csv_inference *inference, struct arena *arena, bool open,
                           uint32_t *decimal, struct error *error)
{
    bool point = false, comma = false;
    for (size_t i = 0; i < inference->count; i++) {
        const struct csv_sketch *sketch = &inference->sketches[i];
        point |= sketch->proves[0] && kind_of(sketch, false) != KIND__STRING;
        comma |= sketch->proves[1] && kind_of(sketch, false) != KIND__STRING;
    }
    if (point != comma)
        *decimal = comma ? ',' : '.';

    Type *row = type_new(arena, KIND__ROW);
    row->nullable = false;
    for (size_t i = 0; i < inference->count; i++) {
        const struct csv_sketch *sketch = &inference->sketches[i];
        Kind kind = kind_of(sketch, *decimal == ',');
        if (sketch->ambiguous && !*decimal && kind != KIND__STRING) {
            error_set(error,
                      "%s in column '%s', and nothing shows whether that mark is for decimals or "
                      "for thousands. " CSV_DECIMAL_HINT,
                      sketch->ambiguous, inference->names[i]);
            return NULL;
        }
        type_add_field(arena, row, inference->names[i],
                       type_new(arena, open && kind == KIND__NULL ? KIND__STRING : kind));
    }
    return row;
}

void csv_inference_free(struct csv_inference *inference)
{
    arena_free(&inference->arena);
    arena_free(&inference->scratch);
}
