/* The real planner and worker loop, on one thread, with made-up queues and a made-up clock. */
#include <sys/mman.h>
#include <unistd.h>

#include "control/cli/commands.h"
#include "dataplane/format/lines.h"
#include "dataplane/ops/ops.h"
#include "dataplane/runtime/worker.h"
#include "dataplane/storage/writer.h"
#include "tests/unit/unit.h"

#define WORKERS 2

static const char pipeline[] =
    "pipeline:\n"
    "  transforms:\n"
    "    - type: ReadFromJson\n"
    "      config: {path: '-', follow: true, schema: {properties: {t: {type: integer}}}}\n"
    "    - {type: Filter, config: {keep: t >= 0}}\n"
    "    - {type: AssignTimestamps, config: {timestamp: t}}\n"
    "    - {type: WindowInto, windowing: {type: fixed, size: 10s}}\n"
    "    - {type: Combine, config: {group_by: [], combine: {t: sum}}}\n"
    "    - {type: WriteToText, config: {path: '-'}}\n";

static struct simulation {
    struct arena arena;
    struct job job;
    struct instant now;
    struct buffer queues[WORKERS];
    bool behind[WORKERS]; /* the queue has a backlog that it is not getting to */
    struct buffer output;
} sim;

static void describe_nothing(const struct origin *origin, size_t record, struct buffer *out)
{
    (void)origin, (void)record, (void)out;
}

static enum poll_result poll_queue(struct op *op)
{
    struct buffer *queue = &sim.queues[op_worker_index(op)];
    if (!queue->len)
        return sim.behind[op_worker_index(op)] ? POLL_BUSY : POLL_IDLE;
    struct arena *scratch = op_scratch(op);
    struct str text = {arena_copy(scratch, queue->data, queue->len), queue->len};
    queue->len = 0;
    struct vec *records = vec_new(scratch, op->plan->type, BATCH_ROWS).children;
    struct batch *batch = batch_new(scratch, op->plan->type, records,
                                    (uint32_t)lines_split(&text, records->strs, BATCH_ROWS));
    struct origin origin = {.records = records->strs, .describe = describe_nothing};
    batch->origin = arena_copy(scratch, &origin, sizeof origin);
    op_emit(op, batch);
    return POLL_BUSY;
}

static enum process_result capture(struct op *op, const struct batch *batch, uint64_t *cursor)
{
    (void)op, (void)cursor;
    buffer_append(&sim.output, batch_lines(batch, 0, batch->count));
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

static int start(void **state)
{
    (void)state;
    sim = (struct simulation){.now = {NS_PER_SECOND, 100 * US_PER_SECOND}};
    int fd = memfd_create("pipeline", MFD_CLOEXEC);
    assert_true(write_all(fd, str_of(pipeline)));
    struct options options = {.file = arena_printf(&sim.arena, "/proc/self/fd/%d", fd),
                              .workers = WORKERS};
    struct planned planned;
    struct error error = {0};
    assert_true(load_pipeline(&sim.arena, &options, &planned, &error) &&
                planner_run(&planned, &error));
    close(fd);

    sim.job.plan = planned.plan;
    sim.job.doorbell_fd = -1;
    sim.job.pages = must_zalloc_aligned(WORKERS * worker_page_size(planned.plan->n_operators));
    assert_true(job_open(&sim.job, simulated_class_of, &error));
    for (size_t i = 0; i < WORKERS; i++)
        worker_open(sim.job.workers[i], sim.now);
    return 0;
}

static int stop(void **state)
{
    (void)state;
    for (size_t i = 0; i < WORKERS; i++) {
        worker_close(sim.job.workers[i]);
        buffer_free(&sim.queues[i]);
    }
    job_close(&sim.job);
    free(sim.job.pages);
    buffer_free(&sim.output);
    arena_free(&sim.arena);
    return 0;
}

static void pass_seconds(double seconds)
{
    for (int64_t end = sim.now.monotonic_ns + (int64_t)(seconds * NS_PER_SECOND);
         sim.now.monotonic_ns < end;) {
        sim.now.monotonic_ns += 10 * NS_PER_MS;
        for (size_t i = 0; i < WORKERS; i++)
            worker_step(sim.job.workers[i], sim.now);
    }
}

static void receive(size_t queue, int time)
{
    buffer_printf(&sim.queues[queue], "{\"t\":%d}\n", time);
    pass_seconds(0.1);
}

static void expect_sums(const char *sums)
{
    assert_string_equal(arena_string(&sim.arena, buffer_view(&sim.output)), sums);
    sim.output.len = 0;
}

static void a_window_waits_for_the_slowest_queue(void **state)
{
    (void)state;
    receive(0, 1), receive(0, 20), receive(0, 21);
    receive(1, 2), receive(1, 3);
    expect_sums("");
    receive(1, 11), receive(1, 12);
    expect_sums("6\n");
}

static void a_queue_with_no_traffic_follows_the_others(void **state)
{
    (void)state;
    receive(0, 1), receive(0, 12), receive(0, 13);
    pass_seconds(4);
    expect_sums("");
    pass_seconds(1);
    expect_sums("1\n");
    receive(0, 22), receive(0, 23);
    expect_sums("25\n");
}

static void when_traffic_stops_the_watermark_moves_at_the_clocks_pace(void **state)
{
    (void)state;
    receive(0, 4), receive(0, 5), receive(1, 4), receive(1, 5);
    /* It stands at 3 for five seconds, and needs seven more to reach 10. */
    pass_seconds(11.5);
    expect_sums("");
    pass_seconds(1);
    expect_sums("18\n");
}

static void a_slow_queue_is_not_an_idle_one(void **state)
{
    (void)state;
    receive(0, 1), receive(0, 30), receive(0, 31), receive(1, 1), receive(1, 2);
    sim.behind[1] = true;
    pass_seconds(60);
    receive(1, 3);
    expect_sums("");
    receive(1, 15), receive(1, 16);
    expect_sums("7\n");
}

static void traffic_that_is_all_filtered_out_does_not_hold_a_window(void **state)
{
    (void)state;
    receive(0, 8), receive(0, 9);
    for (int i = 0; i < 100; i++)
        receive(0, -1);
    expect_sums("17\n");
}

static void an_outlier_alone_on_its_queue_makes_nothing_late(void **state)
{
    (void)state;
    receive(1, 86400);
    for (int i = 0; i < 100; i++)
        receive(0, 1);
    receive(1, 2), receive(0, 12), receive(0, 13), receive(1, 12), receive(1, 13);
    expect_sums("102\n");
}

static void a_first_row_from_the_future_is_not_believed_after_silence(void **state)
{
    (void)state;
    receive(0, 86400);
    pass_seconds(10);
    receive(0, 1), receive(0, 2), receive(0, 12), receive(0, 13);
    expect_sums("3\n");
}

static void downtime_is_not_idleness(void **state)
{
    (void)state;
    receive(0, 4), receive(0, 5);
    sim.now.monotonic_ns += 3600 * NS_PER_SECOND;
    pass_seconds(6);
    receive(0, 6), receive(0, 15), receive(0, 16);
    expect_sums("15\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_window_waits_for_the_slowest_queue, start, stop),
        cmocka_unit_test_setup_teardown(a_queue_with_no_traffic_follows_the_others, start, stop),
        cmocka_unit_test_setup_teardown(when_traffic_stops_the_watermark_moves_at_the_clocks_pace,
                                        start, stop),
        cmocka_unit_test_setup_teardown(a_slow_queue_is_not_an_idle_one, start, stop),
        cmocka_unit_test_setup_teardown(downtime_is_not_idleness, start, stop),
        cmocka_unit_test_setup_teardown(a_first_row_from_the_future_is_not_believed_after_silence,
                                        start, stop),
        cmocka_unit_test_setup_teardown(traffic_that_is_all_filtered_out_does_not_hold_a_window,
                                        start, stop),
        cmocka_unit_test_setup_teardown(an_outlier_alone_on_its_queue_makes_nothing_late, start,
                                        stop),
    };
    return cmocka_run_group_tests_name("watermarks", tests, NULL, NULL);
}
