/* Putting rows into windows. */
#include "dataplane/data/range.h"
#include "dataplane/data/window.h"
#include "dataplane/ops/ops.h"

/* Rows mostly come in order, so the last row's slice saves the next one's divisions. */
static const int64_t *slice_each(struct arena *arena, const Windowing *w, const int64_t *times,
                                 size_t count)
{
    int64_t *slices = ARENA_ARRAY(arena, int64_t, count);
    bool fixed = w->size_us == w->period_us;
    int64_t start = 0, end = 0;
    for (size_t row = 0; row < count; row++) {
        if (times[row] < start || times[row] >= end) {
            end = fixed ? window_after(w, times[row]) : slice_after(w, times[row]);
            start = fixed ? end - w->size_us : slice_start_before(w, times[row]);
        }
        slices[row] = end;
    }
    return slices;
}

/* Windows shorter than their period leave gaps, and a row in one belongs nowhere. */
static const struct batch *drop_gaps(struct op *op, const struct batch *batch)
{
    const Windowing *w = op->plan->assign_windows;
    uint8_t keep[BATCH_ROWS];
    for (size_t row = 0; row < batch->count; row++) {
        int64_t slice = times_at(batch->windows, row);
        keep[row] = slice_first_window(w, slice) == slice;
    }
    const struct batch *kept = batch_filter(op_scratch(op), batch, keep);
    counter_add(&op->counters->rows_filtered, batch->count - kept->count);
    return kept;
}

/* Gives each row its slice, which unless windows overlap is its window, or a session of its own. */
static enum process_result assign_process(struct op *op, const struct batch *batch,
                                          uint64_t *cursor)
{
    (void)cursor;
    const Windowing *w = op->plan->assign_windows;
    struct batch *output = batch_copy(op_scratch(op), batch);
    output->windows = (struct times){.all = TIME_MAX};
    if (windows_are_sessions(w)) {
        int64_t *ends = ARENA_ARRAY(op_scratch(op), int64_t, batch->count);
        for (size_t row = 0; row < batch->count; row++)
            ends[row] = times_at(batch->timestamps, row) + w->gap_us;
        output->session_starts = batch->timestamps;
        output->windows.each = ends;
    } else if (!windows_are_global(w)) {
        struct times times = batch->timestamps;
        struct range range =
            times.each ? range_of(times.each, batch->count) : (struct range){times.all, times.all};
        output->windows.all = slice_after(w, range.least);
        if (times.each && range.greatest >= output->windows.all)
            output->windows.each = slice_each(op_scratch(op), w, times.each, batch->count);
    }
    op_emit(op, w->size_us < w->period_us ? drop_gaps(op, output) : output);
    return PROCESS_DONE;
}

const struct op_class assign_windows_op = {
    .size = sizeof(struct op),
    .process = assign_process,
};

/*
 * Makes a row in a slice into one for each of its windows, so that each window's stay in order. The
 * cursor counts rows, and above that the windows that the next row has had.
 */
static enum process_result expand_process(struct op *op, const struct batch *batch,
                                          uint64_t *cursor)
{
    const Windowing *w = op->plan->expand_windows;
    int64_t *windows = ARENA_ARRAY(op_scratch(op), int64_t, BATCH_ROWS);
    uint32_t rows[BATCH_ROWS], count = 0, row = (uint32_t)*cursor;
    int64_t done = (int64_t)(*cursor >> 32);
    while (row < batch->count && count < BATCH_ROWS) {
        int64_t slice = times_at(batch->windows, row), last = slice_last_window(w, slice);
        int64_t window = slice_first_window(w, slice) + done * w->period_us;
        for (; window <= last && count < BATCH_ROWS; window += w->period_us, done++) {
            rows[count] = row;
            windows[count++] = window;
        }
        if (window > last) {
            row++;
            done = 0;
        }
    }
    struct batch *output = batch_take(op_scratch(op), batch, rows, count);
    output->windows.each = windows;
    op_emit(op, output);
    *cursor = (uint64_t)done << 32 | row;
    return row < batch->count ? PROCESS_MORE : PROCESS_DONE;
}

const struct op_class expand_windows_op = {
    .size = sizeof(struct op),
    .process = expand_process,
};
