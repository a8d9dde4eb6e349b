/* A pipeline and its input, made up from a seed. Event times are whole seconds. */
#pragma once

#include "dataplane/base/buffer.h"

#define MOST_PARTS 24
#define MOST_ROWS 3000
#define NO_WATERMARK (-1)

enum rule_kind {
    RULE_COUNT,
    RULE_DELAY,
    RULE_SYNCHRONIZED,
    RULE_NEVER,
    RULE_WATERMARK, /* parts: early, then perhaps late */
    RULE_REPEAT,
    RULE_ANY,
    RULE_ALL,
    RULE_EACH,
    RULE_FINALLY,
};

/* A trigger. Its parts are indexes into the scenario's `rules`. */
struct rule {
    enum rule_kind kind;
    int64_t amount; /* rows, or milliseconds */
    size_t parts[2];
    size_t part_count;
};

struct row {
    uint32_t queue;
    int64_t key, time, value;
    /* If this is not 0, the job catches up before the row arrives, and then the clock moves on. */
    int64_t pause_ms;
    bool waits; /* the job catches up before the row arrives */
};

enum shape {
    SHAPE_COMBINE,
    SHAPE_REGROUP, /* a second grouping adds up all the keys */
    SHAPE_JOIN,    /* a full join of the rows whose values are even with the others */
    SHAPE_BATCHES,
    SHAPE_DEDUPLICATE,
};

struct scenario {
    enum shape shape;
    uint32_t worker_count;
    bool streaming;
    bool keeps_text; /* so that the state has no fixed size */
    int64_t disorder;

    int64_t size, period, offset, gap; /* all 0 for the global window */
    int64_t lateness;
    bool accumulating;
    bool triggered; /* otherwise the first rule is the default one */
    struct rule rules[MOST_PARTS];
    size_t rule_count;

    struct row rows[MOST_ROWS];
    size_t row_count;
};

void scenario_make(struct scenario *s, uint64_t *seed);

/* Appends the pipeline file, and a NUL. */
void scenario_print(const struct scenario *s, struct buffer *out);
