/*
 * The arithmetic of fixed and sliding windows. A window is known by its end, which it excludes.
 *
 * Every start and end of a window cuts time into slices, at most two in a period. All the rows of a
 * slice belong to the same windows, so overlapping windows can share the work done on it.
 */
#pragma once

#include "dataplane/data/batch.h"
#include "include/plan.pb-c.h"

static inline bool windows_are_sessions(const Windowing *w)
{
    return w->gap_us != 0;
}

static inline bool windows_are_global(const Windowing *w)
{
    return w->size_us == 0 && !windows_are_sessions(w);
}

/* For a row that is in one window, not in a slice. The global window starts at TIME_MIN. */
static inline int64_t window_start_of(const Windowing *w, const struct batch *batch, size_t row)
{
    return windows_are_sessions(w) ? times_at(batch->session_starts, row)
           : windows_are_global(w) ? TIME_MIN
                                   : times_at(batch->windows, row) - w->size_us;
}

/* Whether each key has its own times to fire, which rules out sharing slices. */
static inline bool combine_is_keyed(const Combine *plan)
{
    return windows_are_sessions(plan->windowing) || plan->windowing->trigger || plan->deduplication;
}

static inline bool windows_overlap(const Windowing *w)
{
    return w->size_us > w->period_us;
}

/* The end of the first window that ends after `time`. With gaps, it may start after `time` too. */
static inline int64_t window_after(const Windowing *w, int64_t time)
{
    return time + w->period_us - floor_mod(time - w->offset_us - w->size_us, w->period_us);
}

/* The start of the last window that has started by `time`. */
static inline int64_t window_start_before(const Windowing *w, int64_t time)
{
    return time - floor_mod(time - w->offset_us, w->period_us);
}

/* The end of the slice that holds `time`. */
static inline int64_t slice_after(const Windowing *w, int64_t time)
{
    return MIN(window_after(w, time), window_start_before(w, time) + w->period_us);
}

/* The start of the slice that holds `time`. */
static inline int64_t slice_start_before(const Windowing *w, int64_t time)
{
    return MAX(window_after(w, time) - w->period_us, window_start_before(w, time));
}

static inline int64_t slice_first_window(const Windowing *w, int64_t slice)
{
    return window_after(w, slice - 1);
}

static inline int64_t slice_last_window(const Windowing *w, int64_t slice)
{
    return window_start_before(w, slice - 1) + w->size_us;
}
