#pragma once

#include <stdint.h>
#include <time.h>

#define US_PER_SECOND 1000000L
#define NS_PER_SECOND 1000000000L
#define NS_PER_MS 1000000L
#define NS_PER_US 1000L

static inline int64_t clock_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Microseconds since 1970. */
static inline int64_t clock_wall_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * US_PER_SECOND + now.tv_nsec / NS_PER_US;
}
