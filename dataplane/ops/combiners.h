/* The functions that Combine offers, each working on a batch of states at a time. */
#pragma once

#include "dataplane/state/table.h"
#include "include/plan.pb-c.h"

/* One aggregate of a step. Its state is `offset` bytes into each entry's, and starts as zeros. */
struct accumulator {
    const struct combiner *combiner;
    const Aggregate *plan;
    size_t offset;
    uint64_t seed; /* the job's, for hashing */
};

/* One accumulator of many entries. */
struct accumulators {
    char *const *states;
    struct table *const *tables; /* the one that holds each */
    size_t count;
    struct accumulator of;
};

struct combiner {
    size_t state_size; /* a multiple of 8 */
    void (*add)(const struct accumulators *to, const struct vec *values);
    void (*merge)(const struct accumulators *to, const struct accumulators *from);
    /* Leaves the states as they are. The results may point into the tables. */
    struct vec (*finish)(const struct accumulators *from, const Type *type, struct faults *faults);
};

/* The planner has checked that the function takes such values. */
const struct combiner *combiner_for(const Aggregate *aggregate);

/* Those whose state has no fixed size. */
extern const struct combiner group_combiner, min_text_combiner, max_text_combiner;

static ALWAYS_INLINE void *state_of(const struct accumulators *a, size_t i)
{
    return a->states[i] + a->of.offset;
}
