/* Timers: the earliest first, then by tag, then in the order of what they are about. */
#pragma once

#include "dataplane/data/timestamp.h"
#include "dataplane/state/pages.h"

struct timer {
    int64_t time;
    union {
        int64_t window; /* with `tag`, the table that it is about */
        page_ref entry; /* or a place in the one table that has the tag */
    };
    uint32_t tag;
};

/* Zero is no timers. */
struct timers {
    struct timer *heap;
    size_t count;
    size_t capacity;
};

void timers_set(struct timers *timers, struct timer timer);
struct timer timers_pop(struct timers *timers);
void timers_free(struct timers *timers);

static inline bool timers_due(const struct timers *timers, int64_t watermark)
{
    return timers->count && timers->heap[0].time <= watermark;
}
