/* What a scenario should give, worked out a row at a time, with lists and no thought for speed. */
#pragma once

#include "dataplane/base/arena.h"
#include "tests/simulator/scenario.h"

/* The bounds of the global window. */
#define FOREVER (1L << 40)

/* A row of the output. */
struct result {
    int64_t key, start, end;
    int64_t count, sum;
    int64_t text; /* the value whose digits sort last, or -1 */
    int64_t index, nonspeculative_index, is_last;
    int64_t timing; /* the first letter of its name */
};

struct outcome {
    struct result *results;
    size_t count;
    uint64_t late_rows;
};

/* The results of the first grouping. */
struct outcome model_run(struct arena *arena, const struct scenario *s);
