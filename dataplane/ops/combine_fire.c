/* The far half of Combine. See combine.h. */
#include "dataplane/data/codec.h"
#include "dataplane/data/window.h"
#include "dataplane/ops/combine.h"
#include "dataplane/runtime/reject.h"
#include "dataplane/runtime/worker.h"

#define MERGE_ROWS 256

/* About as much state as one output batch should be made from, when groups are large. */
#define FIRE_BYTES (1024 * 1024UL)

void combine_discard(void *tables)
{
    for (struct table *table = tables, *next; table; table = next) {
        next = table->next;
        table_free(table);
    }
}

/* A partial table leaves when its own end is passed. An owned slice matters from its first window.
 */
static void set_timer(struct combine *self, struct store *store, const struct table *table)
{
    int64_t time = store == &self->owned && table->tag == TAG_SLICE
                       ? slice_first_window(self->plan->windowing, table->window)
                       : table->window;
    timers_set(&store->timers, (struct timer){time, table->window, table->tag});
}

struct table *combine_table(struct combine *self, struct store *store, int64_t window, uint32_t tag)
{
    struct table *table = store_find(store, window, tag);
    if (UNLIKELY(!table)) {
        table = store_create(store, window, tag);
        set_timer(self, store, table);
    }
    return table;
}

static void merge_table(struct combine *self, struct table *into, struct table *from)
{
    struct key keys[MERGE_ROWS];
    char *to_states[MERGE_ROWS], *from_states[MERGE_ROWS];
    struct table *to_tables[MERGE_ROWS], *from_tables[MERGE_ROWS];
    for (size_t i = 0; i < MIN(from->count, MERGE_ROWS); i++) {
        to_tables[i] = into;
        from_tables[i] = from;
    }
    struct table_cursor cursor = {0};
    for (size_t count; (count = table_scan(from, &cursor, keys, from_states, MERGE_ROWS));) {
        tables_find(to_tables, keys, count, to_states);
        for (size_t i = 0; i < self->plan->n_aggregates; i++) {
            struct accumulator of = self->accumulators[i];
            of.combiner->merge(&(struct accumulators){to_states, to_tables, count, of},
                               &(struct accumulators){from_states, from_tables, count, of});
        }
    }
}

void combine_absorb(struct combine *self, struct table *tables)
{
    const Plan *plan = self->evaluating.op.job->plan;
    bool one_node = plan->workers[0]->node == plan->workers[plan->n_workers - 1]->node;
    for (struct table *table = tables, *next; table; table = next) {
        next = table->next;
        /* Between nodes a table is always copied, so that state stays in its owner's memory. */
        if (one_node && !store_find(&self->owned, table->window, table->tag)) {
            store_adopt(&self->owned, table);
            set_timer(self, &self->owned, table);
            continue;
        }
        struct table *own = combine_table(self, &self->owned, table->window, table->tag);
        merge_table(self, own, table);
        store_account(&self->owned, own);
        table_free(table);
    }
}

bool combine_is_behind(const struct combine *self)
{
    return timers_due(&self->owned.timers, self->overdue);
}

/* Merges a window's slices into its table, and frees those that no later window needs. */
static void gather_slices(struct combine *self, struct table *window)
{
    const Windowing *w = self->plan->windowing;
    struct store *store = &self->owned;
    int64_t start = window->window - w->size_us;
    bool slices_remain = false;
    for (int64_t end = slice_after(w, start); end <= window->window; end = slice_after(w, end)) {
        struct table *slice = store_find(store, end, TAG_SLICE);
        if (!slice)
            continue;
        merge_table(self, window, slice);
        if (end > start + w->period_us) {
            slices_remain = true;
        } else {
            store_detach(store, slice);
            table_free(slice);
        }
    }
    int64_t next = window->window + w->period_us;
    if (slices_remain)
        timers_set(&store->timers, (struct timer){next, next, TAG_WINDOW});
}

/* Takes the next closed window out of the store. */
static struct table *next_window(struct combine *self)
{
    struct store *store = &self->owned;
    while (timers_due(&store->timers, self->shuffle.watermark)) {
        int64_t end = timers_pop(&store->timers).time;
        if (end == self->last_fired)
            continue;
        self->last_fired = end;
        struct table *window = store_find(store, end, TAG_WINDOW);
        if (!window)
            window = store_create(store, end, TAG_WINDOW);
        store_detach(store, window);
        if (self->plan->sliced)
            gather_slices(self, window);
        return window;
    }
    return NULL;
}

/* Entries of closed windows, on their way to being one batch. */
struct results {
    uint32_t count;
    struct key keys[BATCH_ROWS];
    char *states[BATCH_ROWS];
    struct table *tables[BATCH_ROWS];
};

static void collect(struct combine *self, struct results *results)
{
    size_t bytes = 0;
    results->count = 0;
    while (results->count < BATCH_ROWS && bytes < FIRE_BYTES) {
        if (!self->firing) {
            self->cursor = (struct table_cursor){0};
            if (!(self->firing = next_window(self)))
                return;
        }
        struct table *table = self->firing;
        size_t entry_bytes = table->blobs.bytes / MAX(table->count, 1) + 1;
        size_t wanted = MIN(BATCH_ROWS - results->count, FIRE_BYTES / entry_bytes + 1);
        size_t count = table_scan(table, &self->cursor, results->keys + results->count,
                                  results->states + results->count, wanted);
        for (size_t i = 0; i < count; i++)
            results->tables[results->count++] = table;
        bytes += count * entry_bytes;
        if (count < wanted) {
            table->next = self->emitted;
            self->emitted = table;
            self->firing = NULL;
        }
    }
}

static struct vec *make_columns(struct combine *self, const struct results *results,
                                struct faults *faults)
{
    const Type *type = self->evaluating.op.plan->type;
    struct vec *columns = ARENA_ARRAY(faults->arena, struct vec, type->n_fields);
    const char *cursors[BATCH_ROWS];
    for (size_t row = 0; row < results->count; row++)
        cursors[row] = (const char *)results->keys[row].words;
    for (size_t i = 0; i < self->key_count; i++)
        columns[i] = codec_take(faults->arena, type->fields[i]->type, cursors, results->count);
    for (size_t i = self->key_count; i < type->n_fields; i++) {
        const struct accumulator *accumulator = &self->accumulators[i - self->key_count];
        struct accumulators from = {results->states, results->tables, results->count, *accumulator};
        columns[i] = accumulator->combiner->finish(&from, type->fields[i]->type, faults);
    }
    return columns;
}

/* A result that fails is no input row, so it is a dead letter without counting as a failed one. */
static const struct batch *reject_results(struct op *op, const struct batch *batch,
                                          const struct faults *faults)
{
    uint8_t keep[BATCH_ROWS];
    for (size_t row = 0; row < batch->count; row++)
        if (!(keep[row] = !faults_has(faults, row)))
            reject_row(op, batch, row, faults->rows[row]);
    return batch_filter(faults->arena, batch, keep);
}

bool combine_fire(struct combine *self)
{
    struct op *op = &self->evaluating.op;
    combine_discard(self->emitted);
    self->emitted = NULL;
    if (LIKELY(!self->firing && !timers_due(&self->owned.timers, self->shuffle.watermark)))
        return false;

    struct results results;
    collect(self, &results);
    struct arena *scratch = op_scratch(op);
    struct faults faults = {.arena = scratch, .row_count = results.count};
    struct batch *batch =
        batch_new(scratch, op->plan->type, make_columns(self, &results, &faults), results.count);
    if (!windows_are_global(self->plan->windowing)) {
        /* As in Beam, a result's time is the last instant of its window. */
        int64_t *windows = ARENA_ARRAY(scratch, int64_t, results.count);
        int64_t *timestamps = ARENA_ARRAY(scratch, int64_t, results.count);
        for (size_t row = 0; row < results.count; row++) {
            windows[row] = results.tables[row]->window;
            timestamps[row] = windows[row] - 1;
        }
        batch->windows.each = windows;
        batch->timestamps.each = timestamps;
        op->progress.watermark = MAX(op->progress.watermark, self->last_fired - 1);
    } else {
        batch->timestamps.all = TIMESTAMP_LAST;
    }
    op_emit(op, faults.failed_count ? reject_results(op, batch, &faults) : batch);
    return true;
}
