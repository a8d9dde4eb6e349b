/* Emits consecutive integers: all the workers together, or one of them at a steady rate. */
#include <sys/timerfd.h>
#include <unistd.h>

#include "dataplane/ops/ops.h"

/* What a worker takes at once, so that the shared counter is seldom touched. */
#define RANGE_ROWS (64UL * BATCH_ROWS)

struct ranges {
    CACHE_ALIGNED _Atomic uint64_t taken;
};

/* Positions count from the sequence's start. */
struct sequence_source {
    struct op op;
    uint64_t next;
    uint64_t end;
    int64_t started_ns;
    int64_t alarm_ns; /* what `wait_fd` is set to */
};

static void *share_ranges(const Operator *plan, const struct job *job, struct error *error)
{
    (void)plan, (void)job, (void)error;
    return must_zalloc_aligned(sizeof(struct ranges));
}

static bool source_open(struct op *op, struct error *error)
{
    ((struct sequence_source *)op)->started_ns = op_now_ns(op);
    return !op->plan->sequence_source->elements_per_period || !op_is_sole_reader(op) ||
           (op->wait_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) >= 0 ||
           error_set(error, "cannot create a timer: %m");
}

static void source_close(struct op *op)
{
    if (op->wait_fd >= 0)
        close(op->wait_fd);
}

static bool take_range(struct sequence_source *self)
{
    uint64_t count = self->op.plan->sequence_source->count;
    struct ranges *ranges = self->op.shared;
    self->next = atomic_fetch_add(&ranges->taken, RANGE_ROWS);
    if (self->next >= count)
        return false;
    self->end = self->next + MIN(RANGE_ROWS, count - self->next);
    return true;
}

/* How many of the next rows are due. Each has its own time, so a delay is caught up on. */
static uint64_t due_count(struct sequence_source *self, uint64_t most)
{
    const SequenceSource *plan = self->op.plan->sequence_source;
    __int128 period_ns = (__int128)plan->period_us * NS_PER_US, rate = plan->elements_per_period;
    __int128 due = (op_now_ns(&self->op) - self->started_ns) * rate / period_ns + 1;
    if (due > self->next)
        return (uint64_t)MIN(due - self->next, most);

    __int128 offset_ns = (self->next * period_ns + rate - 1) / rate;
    int64_t alarm_ns = (int64_t)MIN(self->started_ns + offset_ns, INT64_MAX);
    struct itimerspec alarm = {.it_value = {alarm_ns / NS_PER_SECOND, alarm_ns % NS_PER_SECOND}};
    if (alarm_ns != self->alarm_ns)
        timerfd_settime(self->op.wait_fd, TFD_TIMER_ABSTIME, &alarm, NULL);
    self->alarm_ns = alarm_ns;
    return 0;
}

static bool is_told_to_stop(const struct sequence_source *self)
{
    const SequenceSource *plan = self->op.plan->sequence_source;
    int64_t elapsed_us = (op_now_ns(&self->op) - self->started_ns) / NS_PER_US;
    return op_draining(&self->op) || (plan->max_read_us && elapsed_us >= plan->max_read_us);
}

static enum poll_result source_poll(struct op *op)
{
    struct sequence_source *self = (struct sequence_source *)op;
    const SequenceSource *plan = op->plan->sequence_source;
    if ((plan->ordered && !op_is_sole_reader(op)) || (plan->live && is_told_to_stop(self)) ||
        (self->next == self->end && !take_range(self)))
        return POLL_DONE;
    if (plan->live)
        op->progress.watermark = MAX(op->progress.watermark, op_wall_us(op));
    uint64_t count = MIN(self->end - self->next, BATCH_ROWS);
    if (plan->elements_per_period && !(count = due_count(self, count)))
        return POLL_IDLE;

    struct vec *values = vec_new(op_scratch(op), op->plan->type, count).children;
    uint64_t first = (uint64_t)plan->start + self->next;
    for (uint64_t i = 0; i < count; i++)
        values->ints[i] = (int64_t)(first + i);
    self->next += count;
    struct batch *batch = batch_new(op_scratch(op), op->plan->type, values, (uint32_t)count);
    if (plan->live)
        batch->timestamps.all = op->progress.watermark;
    op_emit(op, batch);
    return POLL_BUSY;
}

const struct op_class sequence_source_op = {
    .size = sizeof(struct sequence_source),
    .share = share_ranges,
    .unshare = free,
    .open = source_open,
    .close = source_close,
    .poll = source_poll,
};
