/*
 * Putting overlapping windows together from their slices, in three merges however many overlap.
 *
 * Once in every window's length, each slice of the window that is firing takes in those after it,
 * up to that window's end, the pivot. Slices after the pivot go into one table, the prefix, as
 * windows reach them. A window is then its oldest slice and the prefix.
 *
 * State that has no fixed size would be held many times over, so it gets no pivot.
 */
#include "dataplane/data/window.h"
#include "dataplane/ops/combine.h"

static void drop_table(struct store *store, struct table *table)
{
    if (!table)
        return;
    store_detach(store, table);
    table_free(table);
}

static void merge_slices(struct combine *self, struct table *into, int64_t start, int64_t end)
{
    const Windowing *w = self->plan->windowing;
    for (int64_t at = slice_after(w, start); at <= end; at = slice_after(w, at)) {
        struct table *slice = store_find(&self->owned, at, TAG_SLICE);
        if (slice)
            combine_merge_table(self, into, slice);
    }
}

static bool have_fixed_size(struct combine *self, int64_t start, int64_t end)
{
    const Windowing *w = self->plan->windowing;
    for (int64_t at = slice_after(w, start); at <= end; at = slice_after(w, at)) {
        const struct table *slice = store_find(&self->owned, at, TAG_SLICE);
        if (slice && slice->blobs.bytes)
            return false;
    }
    return true;
}

static void move_pivot(struct combine *self, int64_t start, int64_t end)
{
    struct store *store = &self->owned;
    struct table *later = NULL;
    for (int64_t at = end; at > start; at = slice_start_before(self->plan->windowing, at - 1)) {
        struct table *slice = store_find(store, at, TAG_SLICE);
        if (slice && later) {
            combine_merge_table(self, slice, later);
            store_account(store, slice);
        }
        later = slice ? slice : later;
    }
    self->pivot = end;
}

/* The oldest slice that ends by `time`, or NULL. */
static struct table *oldest_slice(struct combine *self, int64_t time)
{
    for (; self->oldest_slice <= time;
         self->oldest_slice = slice_after(self->plan->windowing, self->oldest_slice)) {
        struct table *slice = store_find(&self->owned, self->oldest_slice, TAG_SLICE);
        if (slice)
            return slice;
    }
    return NULL;
}

static struct table *gather_around_pivot(struct combine *self, int64_t start, int64_t end)
{
    const Windowing *w = self->plan->windowing;
    struct store *store = &self->owned;
    struct table *oldest = oldest_slice(self, self->pivot), *window = oldest;
    if (oldest && oldest->window <= start + w->period_us) {
        store_detach(store, oldest);
    } else {
        window = table_new(end, TAG_WINDOW, store->state_size, oldest ? oldest->count : 0);
        if (oldest)
            combine_merge_table(self, window, oldest);
    }
    if (end > self->pivot) {
        struct table *prefix = store_find(store, self->pivot, TAG_PREFIX);
        if (!prefix)
            prefix = store_create(store, self->pivot, TAG_PREFIX);
        merge_slices(self, prefix, end - w->period_us, end);
        store_account(store, prefix);
        combine_merge_table(self, window, prefix);
    }
    return window;
}

struct table *combine_gather_slices(struct combine *self, int64_t end)
{
    const Windowing *w = self->plan->windowing;
    struct store *store = &self->owned;
    int64_t start = end - w->size_us;
    self->oldest_slice = MAX(self->oldest_slice, slice_after(w, start));
    if (self->pivot <= start) {
        drop_table(store, store_find(store, self->pivot, TAG_PREFIX));
        if (have_fixed_size(self, start, end))
            move_pivot(self, start, end);
    }

    struct table *window;
    if (self->pivot > start) {
        window = gather_around_pivot(self, start, end);
    } else {
        window = table_new(end, TAG_WINDOW, store->state_size, 0);
        merge_slices(self, window, start, end);
    }
    window->window = end;

    for (struct table *spent; (spent = oldest_slice(self, start + w->period_us));)
        drop_table(store, spent);
    int64_t next = end + w->period_us;
    if (oldest_slice(self, end))
        timers_set(&store->timers, (struct timer){next, {next}, TAG_WINDOW});
    return window;
}
