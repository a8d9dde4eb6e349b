/*
 * Combine, in two halves around its shuffle.
 *
 * The near half (combine.c) adds each row to a table for its window and for the worker that owns
 * its key. Tables for other workers are handed over whole: when the watermark passes them, at a
 * barrier, or when they grow large. So a hot key crosses a ring once for each window, not once for
 * each row.
 *
 * The far half (combine_fire.c) merges what it is handed into the worker's own tables, and emits a
 * window when the watermarks of all workers have passed its end.
 */
#pragma once

#include "dataplane/ops/combiners.h"
#include "dataplane/ops/evaluating.h"
#include "dataplane/runtime/exchange.h"
#include "dataplane/state/store.h"

enum table_tag {
    TAG_WINDOW,
    TAG_SLICE, /* shared by overlapping windows, and merged into each when it fires */
};

struct combine {
    struct evaluating evaluating;
    const Combine *plan;
    size_t key_count;
    struct accumulator *accumulators;
    struct exchange_end shuffle;
    size_t counted_bytes;

    /* The near half. */
    struct store *partials; /* for each owner */
    struct store **targets; /* where each owner's keys go now: `owned`, or one of `partials` */
    int64_t input_watermark;
    int64_t next_boundary; /* the watermark is news to other workers only when it passes this */
    struct buffer key_storage;

    /* The far half. */
    struct store owned;
    int64_t overdue; /* the watermark before its last move */
    int64_t last_fired;
    struct table *firing; /* part way through being emitted */
    struct table_cursor cursor;
    struct table *emitted; /* a list of those that the batch under way points into */
};

/* The store's table for a window or slice, made and given its timer if it is new. */
struct table *combine_table(struct combine *self, struct store *store, int64_t window,
                            uint32_t tag);

/* Takes over a list of tables of this worker's keys. */
void combine_absorb(struct combine *self, struct table *tables);

/* Frees a list of tables. */
void combine_discard(void *tables);

/* Whether windows are closing faster than they can be emitted. */
bool combine_is_behind(const struct combine *self);

/* Emits the next batch of closed windows. Returns false if there is none. */
bool combine_fire(struct combine *self);
