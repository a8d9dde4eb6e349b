#include "tests/simulator/rig.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/cli/commands.h"
#include "dataplane/format/lines.h"
#include "dataplane/ops/ops.h"
#include "dataplane/storage/writer.h"

struct rig rig;

static void describe_nothing(const struct origin *origin, size_t record, struct buffer *out)
{
    (void)origin, (void)record, (void)out;
}

static enum poll_result poll_queue(struct op *op)
{
    struct rig_queue *queue = &rig.queues[op_worker_index(op)];
    if (!queue->lines.len)
        return queue->behind ? POLL_BUSY : queue->ended ? POLL_DONE : POLL_IDLE;
    struct arena *scratch = op_scratch(op);
    struct str text = {arena_copy(scratch, queue->lines.data, queue->lines.len), queue->lines.len};
    struct vec *records = vec_new(scratch, op->plan->type, BATCH_ROWS).children;
    struct batch *batch = batch_new(scratch, op->plan->type, records,
                                    (uint32_t)lines_split(&text, records->strs, rig.batch_rows));
    buffer_consume(&queue->lines, queue->lines.len - text.len);
    struct origin origin = {.records = records->strs, .describe = describe_nothing};
    batch->origin = arena_copy(scratch, &origin, sizeof origin);
    op_emit(op, batch);
    return POLL_BUSY;
}

static enum process_result capture(struct op *op, const struct batch *batch, uint64_t *cursor)
{
    (void)op, (void)cursor;
    if (rig.sink_is_full)
        return PROCESS_WAIT;
    buffer_append(&rig.output, batch_lines(batch, 0, batch->count));
    return PROCESS_DONE;
}

static const struct op_class *simulated_class_of(const Operator *plan)
{
    static const struct op_class source = {.size = sizeof(struct op), .poll = poll_queue};
    static const struct op_class sink = {.size = sizeof(struct op), .process = capture};
    return !plan->n_inputs                                  ? &source
           : plan->kind_case == OPERATOR__KIND_CONSOLE_SINK ? &sink
                                                            : op_class_of(plan);
}

static Plan *plan_of(const char *pipeline, uint32_t worker_count)
{
    int fd = memfd_create("pipeline", MFD_CLOEXEC);
    struct options options = {.file = arena_printf(&rig.arena, "/proc/self/fd/%d", fd),
                              .workers = worker_count};
    struct planned planned;
    struct error error = {0};
    if (!write_all(fd, str_of(pipeline)) ||
        !load_pipeline(&rig.arena, &options, &planned, &error) || !planner_run(&planned, &error)) {
        fprintf(stderr, "%s\n%s\n", pipeline, error.message);
        abort();
    }
    close(fd);
    return planned.plan;
}

void rig_start(const char *pipeline, uint32_t worker_count, uint64_t hash_seed)
{
    rig = (struct rig){.now = {NS_PER_SECOND, 100 * US_PER_SECOND}, .batch_rows = BATCH_ROWS};
    Plan *plan = plan_of(pipeline, worker_count);
    plan->hash_seed = hash_seed;
    rig.job.plan = plan;
    rig.job.doorbell_fd = -1;
    rig.job.pages = must_zalloc_aligned(worker_count * worker_page_size(rig.job.plan->n_operators));
    struct error error = {0};
    bool opened = job_open(&rig.job, simulated_class_of, &error);
    ASSERT(opened);
    for (size_t i = 0; i < worker_count; i++)
        worker_open(rig.job.workers[i], rig.now);
}

void rig_stop(void)
{
    for (size_t i = 0; i < rig.job.plan->n_workers; i++) {
        worker_close(rig.job.workers[i]);
        buffer_free(&rig.queues[i].lines);
    }
    job_close(&rig.job);
    free(rig.job.pages);
    buffer_free(&rig.output);
    arena_free(&rig.arena);
}

enum step_result rig_step(uint32_t worker)
{
    /* Nobody reads the reports. */
    struct byte_ring *reports = &rig.job.workers[worker]->page->reports;
    byte_ring_consume(reports, byte_ring_peek(reports).len);
    return worker_step(rig.job.workers[worker], rig.now);
}

uint64_t rig_failed_rows(void)
{
    uint64_t count = 0;
    for (size_t i = 0; i < rig.job.plan->n_workers; i++)
        for (size_t op = 0; op < rig.job.plan->n_operators; op++)
            count += rig.job.workers[i]->page->ops[op].rows_failed;
    return count;
}
