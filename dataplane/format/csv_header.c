#include "dataplane/format/csv_header.h"

#include <strings.h>

#include "dataplane/format/csv_value.h"
#include "include/bounds.h"

#define DELIMITERS ",;\t|"
#define ROWS_STUDIED 64
#define SHOWN_BYTES 60

struct row {
    struct str record;
    size_t width;
    size_t filled;  /* cells that are not empty */
    size_t values;  /* those that are numbers or booleans, and so are unlikely to be names */
    bool after_gap; /* a blank line is above it */
};

/* The first rows of a file, as they are if `marks` are its marks. */
struct reading {
    struct csv_marks marks;
    struct row rows[ROWS_STUDIED];
    size_t count;
    size_t usual_width;
    size_t usual_count; /* of the rows that have it */
};

static struct str *cells_of(struct arena *arena, struct csv_marks marks, struct str record,
                            size_t *count)
{
    *count = csv_cells(marks, record, NULL, 0);
    struct str *cells = ARENA_ARRAY(arena, struct str, *count);
    csv_cells(marks, record, cells, *count);
    for (size_t i = 0; i < *count; i++)
        cells[i] = csv_unquote(arena, cells[i]).text;
    return cells;
}

static struct row study_row(struct arena *arena, struct csv_marks marks, struct str record)
{
    struct arena_mark mark = arena_mark(arena);
    struct row row = {.record = record};
    struct str *cells = cells_of(arena, marks, record, &row.width);
    for (size_t i = 0; i < row.width; i++) {
        Kind kind = csv_value_of(cells[i], 0, marks.delimiter).kind;
        row.filled += cells[i].len > 0;
        row.values += kind != KIND__STRING && kind != KIND__NULL;
    }
    arena_rewind(arena, mark);
    return row;
}

static bool is_one_line_end(struct str text)
{
    return text.len < 2 || str_equal(text, STR("\r\n"));
}

static void read_rows(struct arena *arena, struct reading *r, struct str text)
{
    struct csv_cursor cursor = {0};
    const char *last_end = text.ptr;
    while (r->count < ROWS_STUDIED && cursor.scanned < text.len) {
        struct str record;
        if (!ISA_PICK(csv_split)(r->marks, &cursor, &text, &record, 1) ||
            csv_is_blank(r->marks, record))
            continue;
        r->rows[r->count] = study_row(arena, r->marks, record);
        r->rows[r->count++].after_gap = !is_one_line_end(str_between(last_end, record.ptr));
        last_end = record.ptr + record.len;
    }
    for (const struct row *row = r->rows; row < r->rows + r->count; row++) {
        size_t alike = 0;
        for (size_t i = 0; i < r->count; i++)
            alike += r->rows[i].width == row->width;
        if (alike > r->usual_count || (alike == r->usual_count && row->width > r->usual_width)) {
            r->usual_count = alike;
            r->usual_width = row->width;
        }
    }
}

/* The delimiter that cuts the most rows alike comes first. Of equals, that which cuts finest. */
static size_t plausibility(const struct reading *r)
{
    size_t cut = 0;
    for (size_t i = 0; i < r->count; i++)
        cut += r->rows[i].width > 1;
    bool cuts_most = r->usual_width > 1 || 2 * cut > r->count;
    return cuts_most ? (cut + r->usual_count) * MAX_FIELDS + MIN(r->usual_width, MAX_FIELDS - 1)
                     : 0;
}

static bool has_name(const struct csv_header *header, const char *name)
{
    for (size_t i = 0; i < header->count; i++)
        if (strcmp(header->names[i], name) == 0)
            return true;
    return false;
}

/* Names that are missing or repeated are made up as Beam makes them up. */
static void take_header(struct csv_header *header, struct csv_marks marks, struct str record)
{
    struct arena *arena = &header->arena;
    size_t count;
    struct str *cells = cells_of(arena, marks, record, &count);
    while (count > 1 && !cells[count - 1].len)
        count--;
    count = MIN(count, MAX_FIELDS + 1);
    header->marks = marks;
    header->record = record;
    header->names = ARENA_ARRAY(arena, const char *, count);
    for (header->count = 0; header->count < count; header->count++) {
        struct str cell = cells[header->count];
        if (str_starts_with(cell, STR("'")) && csv_is_formula(cell))
            cell = (struct str){cell.ptr + 1, cell.len - 1};
        const char *stem = cell.len ? arena_string(arena, cell)
                                    : arena_printf(arena, "Unnamed: %zu", header->count);
        const char *name = stem;
        struct arena_mark mark = arena_mark(arena);
        for (size_t copy = 1; has_name(header, name); copy++) {
            arena_rewind(arena, mark);
            name = arena_printf(arena, "%s.%zu", stem, copy);
        }
        header->names[header->count] = name;
    }
}

size_t csv_header_match(const struct csv_header *header, char *const *names, size_t count,
                        int *indexes)
{
    int (*const comparisons[])(const char *, const char *) = {strcmp, strcasecmp};
    bool *taken = must_zalloc(count + 1);
    size_t found = 0;
    memset(indexes, -1, header->count * sizeof *indexes);
    for (size_t pass = 0; pass < LENGTH_OF(comparisons); pass++) {
        for (size_t column = 0; column < header->count; column++) {
            for (size_t i = 0; i < count && indexes[column] < 0; i++) {
                if (!taken[i] && comparisons[pass](header->names[column], names[i]) == 0) {
                    indexes[column] = (int)i;
                    taken[i] = true;
                    found++;
                }
            }
        }
    }
    free(taken);
    return found;
}

struct choice {
    const struct reading *reading;
    const struct row *row;
    size_t known_names;
};

/* The first row with the most of the schema's names. */
static void choose_by_names(const struct reading *r, const CsvDialect *dialect, struct choice *best)
{
    for (size_t i = 0; i < r->count && best->known_names < dialect->n_names; i++) {
        if (dialect->skip_rows >= 0 && i)
            break;
        struct csv_header trial = {0};
        take_header(&trial, r->marks, r->rows[i].record);
        size_t found = csv_header_match(&trial, dialect->names, dialect->n_names,
                                        ARENA_ARRAY(&trial.arena, int, trial.count));
        if (found > best->known_names)
            *best = (struct choice){r, &r->rows[i], found};
        csv_header_free(&trial);
    }
}

/* Not so a header that lacks one name of two, as it does above the index that pandas writes. */
static bool may_be_title(const struct reading *r, const struct row *row, size_t fullest)
{
    if (row->width < r->usual_width)
        return row->filled < fullest;
    return 2 * row->filled <= fullest && (fullest > 2 || *row->record.ptr != r->marks.delimiter);
}

/* A title fills fewer cells than the table below it. NULL if one may be there, or may not. */
static const struct row *choose_by_shape(const struct reading *r)
{
    const struct row *first = r->rows, *end = r->rows + r->count, *row = first;
    size_t fullest = 0;
    for (const struct row *other = first; other < end; other++)
        if (other->width == r->usual_width)
            fullest = MAX(fullest, other->filled);
    while (row < end && may_be_title(r, row, fullest))
        row++;
    if (row == first || row == end)
        return first;
    /* What would be the header looks like data. */
    if (row->values)
        return first->filled == 1 ? NULL : first;

    bool values_below = false;
    for (const struct row *below = row + 1; below < end; below++)
        values_below |= below->values > 0;
    bool padded = first->filled == 1 && first->width > 1;
    return values_below || padded || row->after_gap ? row : NULL;
}

static struct str skip_lines(struct str text, int32_t count)
{
    for (; count > 0 && text.len; count--) {
        const char *newline = memchr(text.ptr, '\n', text.len);
        text = str_between(newline ? newline + 1 : text.ptr + text.len, text.ptr + text.len);
    }
    return text;
}

static bool is_text(struct str record)
{
    return utf8_valid_prefix(record) == record.len && !memchr(record.ptr, '\0', record.len);
}

static bool refuse(const CsvDialect *dialect, const char *path, struct str first,
                   struct error *error)
{
    if (!is_text(first))
        return error_set(error, "%s is not UTF-8 text. Save it as UTF-8, or convert it with iconv.",
                         path);
    first = utf8_truncate(first, SHOWN_BYTES);
    if (dialect->declared)
        return error_set(error,
                         "%s has no header with the schema's columns, such as '%s'. It starts with "
                         "'%.*s'. If it has no header at all, add `header: false`.",
                         path, dialect->names[0], STR_ARGS(first));
    return error_set(
        error,
        "%s starts with '%.*s', which has fewer columns than the rows below, so it may "
        "be a title or the header. Add `skip_rows` with the number of lines above the "
        "header, and `delimiter` if need be.",
        path, STR_ARGS(first));
}

static bool find(struct csv_header *header, const CsvDialect *dialect, struct str text,
                 enum csv_supply supply, struct error *error)
{
    const char *delimiters =
        dialect->delimiter ? (char[]){(char)dialect->delimiter, 0} : DELIMITERS;
    struct str rest = skip_lines(text, dialect->skip_rows);
    struct reading readings[sizeof DELIMITERS - 1] = {0};
    const struct reading *likeliest = readings;
    struct choice choice = {0};
    for (struct reading *r = readings; *delimiters; r++) {
        r->marks = (struct csv_marks){*delimiters++, (char)dialect->comment};
        read_rows(&header->arena, r, rest);
        likeliest = plausibility(r) > plausibility(likeliest) ? r : likeliest;
        if (dialect->header)
            choose_by_names(r, dialect, &choice);
    }
    header->marks = likeliest->marks;
    header->size = (size_t)(rest.ptr - text.ptr);
    bool enough = supply == CSV_ALL || likeliest->count == ROWS_STUDIED;
    if (!likeliest->count || !dialect->header)
        return enough || (supply == CSV_QUIET && likeliest->count);

    if (!choice.row || choice.known_names < dialect->n_names) {
        if (!enough && (supply != CSV_QUIET || likeliest->count < 2))
            return false;
        if (!dialect->declared)
            choice = (struct choice){.reading = likeliest,
                                     .row = dialect->skip_rows >= 0 ? likeliest->rows
                                                                    : choose_by_shape(likeliest)};
    }
    if (!choice.row || !is_text(choice.row->record))
        return (enough || choice.row) &&
               refuse(dialect, header->path.ptr,
                      (choice.row ? choice.row : likeliest->rows)->record, error);

    struct str record = choice.row->record;
    header->size = (size_t)(record.ptr + record.len + 1 - text.ptr);
    take_header(header, choice.reading->marks,
                (struct str){arena_string(&header->arena, record), record.len});
    return header->count <= MAX_FIELDS ||
           error_set(error, "%s has more than %d columns.", header->path.ptr, MAX_FIELDS);
}

bool csv_header_find(struct csv_header *header, const CsvDialect *dialect, const char *path,
                     struct str text, enum csv_supply supply, struct error *error)
{
    csv_header_free(header);
    char *name = arena_string(&header->arena, str_of(path));
    header->path = str_of(name);
    for (size_t valid; (valid = utf8_valid_prefix(header->path)) < header->path.len;)
        name[valid] = '?';
    return find(header, dialect, text, supply, error);
}

void csv_header_free(struct csv_header *header)
{
    arena_free(&header->arena);
    *header = (struct csv_header){0};
}
