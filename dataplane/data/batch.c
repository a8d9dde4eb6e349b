#include "dataplane/data/batch.h"

struct batch *batch_new(struct arena *arena, const Type *type, const struct vec *columns,
                        uint32_t count)
{
    struct batch *batch = ARENA_ARRAY(arena, struct batch, 1);
    *batch = (struct batch){
        .type = type,
        .columns = columns,
        .count = count,
        .timestamps.all = TIMESTAMP_FIRST,
        .windows.all = TIME_MAX,
        .arrivals.all = TIME_MIN,
    };
    return batch;
}

static struct times take_times(struct arena *arena, struct times times, const uint32_t *rows,
                               size_t count)
{
    if (!times.each)
        return times;
    int64_t *taken = ARENA_ARRAY(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        taken[i] = times.each[rows[i]];
    return (struct times){.each = taken};
}

struct batch *batch_take(struct arena *arena, const struct batch *batch, const uint32_t *rows,
                         uint32_t count)
{
    struct batch *taken = batch_copy(arena, batch);
    struct vec whole = batch_as_vec(batch);
    taken->count = count;
    taken->columns = vec_take(arena, &whole, rows, count).children;
    taken->timestamps = take_times(arena, batch->timestamps, rows, count);
    taken->windows = take_times(arena, batch->windows, rows, count);
    taken->session_starts = take_times(arena, batch->session_starts, rows, count);
    taken->arrivals = take_times(arena, batch->arrivals, rows, count);
    if (batch->panes.each) {
        struct pane *panes = ARENA_ARRAY(arena, struct pane, count);
        for (size_t i = 0; i < count; i++)
            panes[i] = batch->panes.each[rows[i]];
        taken->panes.each = panes;
    }
    if (batch->origin) {
        uint32_t *records = ARENA_ARRAY(arena, uint32_t, count);
        for (size_t i = 0; i < count; i++)
            records[i] = (uint32_t)batch_record_of(batch, rows[i]);
        taken->origin_rows = records;
    }
    if (batch->stands_for)
        taken->stands_for = batch_take(arena, batch->stands_for, rows, count);
    return taken;
}

const struct batch *batch_filter(struct arena *arena, const struct batch *batch,
                                 const uint8_t *keep)
{
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, batch->count);
    uint32_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        rows[count] = row;
        count += keep[row];
    }
    return count == batch->count ? batch : batch_take(arena, batch, rows, count);
}

struct str batch_joined(struct arena *arena, const struct batch *batch)
{
    char *joined = arena_alloc(arena, batch_lines(batch, 0, batch->count).len), *end = joined;
    for (size_t row = 0; row < batch->count; row++)
        end = str_copy_padded(end, batch->columns[0].strs[row]);
    return str_between(joined, end);
}

void batch_set_columns(struct arena *arena, struct batch *batch, const Type *type,
                       const struct vec *left, const struct vec *right)
{
    size_t left_count = left->type->n_fields;
    struct vec *columns = ARENA_ARRAY(arena, struct vec, type->n_fields);
    for (size_t i = 0; i < type->n_fields; i++)
        columns[i] = i < left_count ? left->children[i] : right->children[i - left_count];
    batch->type = type;
    batch->columns = columns;
    batch->mirrors_record = false;
}
