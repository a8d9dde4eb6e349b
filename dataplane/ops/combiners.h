/* The functions that Combine offers, each working on a batch of states at a time. */
#pragma once

#include "dataplane/state/table.h"
#include "include/plan.pb-c.h"

/* One accumulator of many entries. Its state is `offset` bytes into each, and starts as zeros. */
struct accumulators {
    char *const *states;
    struct table *const *tables; /* the one that holds each */
    size_t count;
    size_t offset;
};

struct combiner {
    size_t state_size; /* a multiple of 8 */
    void (*add)(const struct accumulators *to, const struct vec *values);
    void (*merge)(const struct accumulators *to, const struct accumulators *from);
    /* The results may point into the tables. */
    struct vec (*finish)(const struct accumulators *from, const Type *type, struct faults *faults);
};

/* The planner has checked that the function takes values of this kind. */
const struct combiner *combiner_for(Combiner function, Kind kind);

/* Those whose state has no fixed size. */
extern const struct combiner group_combiner, min_text_combiner, max_text_combiner;

static ALWAYS_INLINE void *state_of(const struct accumulators *a, size_t i)
{
    return a->states[i] + a->offset;
}
