/*
 * Gives each row its event time, and makes a watermark from them.
 *
 * The watermark is each partition's own and moves row by row, so whether a row is late depends only
 * on the rows before it in its partition: not on batches, nor on the number of workers.
 */
#include "dataplane/data/range.h"
#include "dataplane/ops/evaluating.h"
#include "dataplane/ops/ops.h"
#include "dataplane/runtime/job.h"
#include "include/bounds.h"

/* A step ahead that is believed at once, even when no disorder at all is allowed. */
#define LEAST_BELIEVED_STEP_US 100000L

/* An idle worker looks several times a second, so after a longer gap it was stopped or busy. */
#define DOWNTIME_NS NS_PER_SECOND

/* The furthest watermark among partitions whose rows meet. Those with no traffic follow it. */
struct frontier {
    CACHE_ALIGNED _Atomic int64_t watermark;
};

struct assign_timestamps {
    struct evaluating evaluating;
    bool live; /* these two are the plan's, for the rows that this copy gets */
    bool tracks_watermark;
    struct frontier *frontier;
    uint32_t partition;
    int64_t watermark;
    int64_t believed; /* the greatest time that is no lone outlier */
    int64_t previous; /* the last row's time */

    int64_t caught_up_ns; /* when the source was last caught up, if that was after the last row */
    int64_t quiet_ns;     /* for how long it has been, not counting downtime */
    int64_t published_at_ns;
    int64_t idle_from; /* the watermark that the clock moves on from */
};

static void *share_frontier(const Operator *plan, const struct job *job, struct error *error)
{
    (void)plan, (void)job, (void)error;
    struct frontier *frontier = must_zalloc_aligned(sizeof *frontier);
    atomic_init(&frontier->watermark, TIME_MIN);
    return frontier;
}

static void start_partition(struct assign_timestamps *self, uint32_t partition)
{
    self->partition = partition;
    self->watermark = self->believed = self->previous = TIME_MIN;
}

/* A step that merges files into a stream has a copy in the stage of each. */
static bool is_fed_by_stream(const struct op *op)
{
    const Operator *above = op->plan;
    while (above->unbounded && above->n_inputs == 1)
        above = op->job->plan->operators[above->inputs[0]->producer];
    return above->unbounded;
}

static bool assign_open(struct op *op, struct error *error)
{
    struct assign_timestamps *self = (struct assign_timestamps *)op;
    const AssignTimestamps *plan = op->plan->assign_timestamps;
    self->frontier = op->job->shared[op->plan->frontier];
    self->live = plan->live && is_fed_by_stream(op);
    self->tracks_watermark = plan->tracks_watermark && (self->live || plan->disorder_given);
    start_partition(self, 0);
    return evaluating_open(op, error);
}

/* Follows the rows' times, and returns the watermark that each found. */
static struct times observe(struct assign_timestamps *self, const int64_t *times, size_t count)
{
    struct op *op = &self->evaluating.op;
    int64_t disorder = op->plan->assign_timestamps->max_out_of_orderness_us;
    int64_t step = MAX(disorder, LEAST_BELIEVED_STEP_US);
    struct range range = range_of(times, count);
    struct times arrivals = {.all = TIME_MIN};

    int64_t believed = MAX(self->believed, range.greatest);
    int64_t watermark = MAX(self->watermark, believed - disorder);
    if (UNLIKELY(believed > self->believed + step || range.least < watermark)) {
        int64_t *each = ARENA_ARRAY(op_scratch(op), int64_t, count);
        bool any_behind = false;
        believed = self->believed;
        watermark = self->watermark;
        for (size_t row = 0; row < count; row++) {
            each[row] = watermark;
            any_behind |= times[row] < watermark;
            /* A time that two rows in a row have reached is believed, and so is a step beyond it.
             */
            int64_t before = row ? times[row - 1] : self->previous;
            believed = MAX(believed, MIN(times[row], before));
            if (times[row] <= believed + step)
                believed = MAX(believed, times[row]);
            watermark = MAX(watermark, believed - disorder);
        }
        arrivals.each = any_behind ? each : NULL;
    }
    self->believed = believed;
    self->watermark = watermark;
    self->previous = times[count - 1];
    self->caught_up_ns = 0;
    return arrivals;
}

static enum process_result assign_process(struct op *op, const struct batch *batch,
                                          uint64_t *cursor)
{
    (void)cursor;
    struct assign_timestamps *self = (struct assign_timestamps *)op;
    struct faults faults = op_faults(op, batch);
    struct batch *stamped = batch_copy(faults.arena, batch);
    stamped->timestamps.each = evaluate_all(op, batch, &faults)->ints;
    stamped->arrivals = (struct times){.all = TIME_MIN};

    struct batch *output = (struct batch *)op_reject(op, batch, &faults, stamped);
    if (self->tracks_watermark && output->count) {
        /* A stream's worker has one queue. Files follow one another, each from its own start. */
        if (!self->live && batch->partition != self->partition)
            start_partition(self, batch->partition);
        output->arrivals = observe(self, output->timestamps.each, output->count);
    }
    op_emit(op, output);
    return PROCESS_DONE;
}

static void publish(struct assign_timestamps *self, int64_t now_ns)
{
    /* Rarely, since every worker writes this one cache line. */
    if (now_ns - self->published_at_ns < NS_PER_MS)
        return;
    self->published_at_ns = now_ns;
    struct frontier *frontier = self->frontier;
    int64_t seen = atomic_load_explicit(&frontier->watermark, memory_order_relaxed);
    while (seen < self->watermark &&
           !atomic_compare_exchange_weak(&frontier->watermark, &seen, self->watermark))
        ;
}

static void follow_clock(struct assign_timestamps *self, int64_t now_ns)
{
    const struct op *op = &self->evaluating.op;
    if (!self->caught_up_ns) {
        self->quiet_ns = 0;
        self->idle_from = self->watermark;
    } else if (now_ns - self->caught_up_ns < DOWNTIME_NS) {
        self->quiet_ns += now_ns - self->caught_up_ns;
    }
    self->caught_up_ns = now_ns;
    int64_t idle_ns = self->quiet_ns - IDLE_AFTER_NS;
    if (idle_ns < 0)
        return;
    int64_t others = atomic_load_explicit(&self->frontier->watermark, memory_order_relaxed);
    /* Until the job has seen two rows together, one that is not from the future must do. */
    if (others == TIME_MIN && self->idle_from == TIME_MIN && self->previous > TIME_MIN &&
        self->previous <= op_wall_us(op))
        self->idle_from = self->previous - op->plan->assign_timestamps->max_out_of_orderness_us;
    self->watermark = MAX(self->watermark, others);
    if (self->idle_from > TIME_MIN)
        self->watermark = MAX(self->watermark, self->idle_from + idle_ns / NS_PER_US);
}

static void assign_advance(struct op *op, struct progress *progress)
{
    struct assign_timestamps *self = (struct assign_timestamps *)op;
    if (progress->epoch == EPOCH_FINAL)
        return;
    if (op->plan->assign_timestamps->input_lag_us) {
        progress->watermark =
            MAX(progress->watermark - op->plan->assign_timestamps->input_lag_us, TIME_MIN);
        return;
    }
    if (self->live) {
        if (progress->caught_up)
            follow_clock(self, op_now_ns(op));
        publish(self, op_now_ns(op));
    } else if (progress->more_partitions || progress->partition != self->partition) {
        progress->watermark = TIME_MIN;
        return;
    }
    progress->watermark = self->watermark;
}

const struct op_class assign_timestamps_op = {
    .size = sizeof(struct assign_timestamps),
    .share = share_frontier,
    .unshare = free,
    .open = assign_open,
    .close = evaluating_close,
    .process = assign_process,
    .advance = assign_advance,
};
