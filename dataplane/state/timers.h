/* Event-time timers, the earliest first. */
#pragma once

#include "dataplane/data/timestamp.h"

struct timer {
    int64_t time;
    int64_t window; /* with `tag`, the table that it is about */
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
