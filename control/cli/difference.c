#include "control/cli/difference.h"

#include "control/cli/commands.h"

static struct some_rows copy_rows(struct arena *arena, uint64_t count, char *const *shown,
                                  size_t shown_count)
{
    struct some_rows rows = {.count = count};
    for (size_t i = 0; i < shown_count; i++)
        ARENA_PUSH(arena, rows.shown, rows.shown_count, arena_string(arena, str_of(shown[i])));
    return rows;
}

struct difference difference_of(const struct planned *planned, const Mismatch *m)
{
    return (struct difference){
        .file = planned->graph->file,
        .step = &planned->graph->steps[m->step],
        .missing = copy_rows(planned->arena, m->missing_count, m->missing, m->n_missing),
        .unexpected =
            copy_rows(planned->arena, m->unexpected_count, m->unexpected, m->n_unexpected),
    };
}

static void print_rows(FILE *out, char sign, const struct some_rows *rows)
{
    for (size_t i = 0; i < rows->shown_count; i++)
        fprintf(out, "      %c %s\n", sign, rows->shown[i]);
    if (rows->count > rows->shown_count)
        fprintf(out, "      %c and %lu more\n", sign, rows->count - rows->shown_count);
}

void difference_print(FILE *out, const char *lead, const struct difference *d)
{
    fprintf(out, "%s%s:%u: %s: %lu missing (-), %lu unexpected (+)\n", lead, d->file, d->step->line,
            d->step->name, d->missing.count, d->unexpected.count);
    print_rows(out, '-', &d->missing);
    print_rows(out, '+', &d->unexpected);
}

/* A row that was cut short, or that Jansson cannot hold, stays as text. */
static json_t *rows_as_json(const struct some_rows *rows)
{
    json_t *list = json_array();
    for (size_t i = 0; i < rows->shown_count; i++) {
        json_t *row = json_loads(rows->shown[i], JSON_ALLOW_NUL, NULL);
        json_array_append_new(list, row ? row : json_text(rows->shown[i]));
    }
    return list;
}

json_t *difference_as_json(const struct difference *d)
{
    return json_pack("{s:s, s:i, s:I, s:o, s:I, s:o}", "name", d->step->name, "line", d->step->line,
                     "missingCount", (json_int_t)d->missing.count, "missing",
                     rows_as_json(&d->missing), "unexpectedCount", (json_int_t)d->unexpected.count,
                     "unexpected", rows_as_json(&d->unexpected));
}
