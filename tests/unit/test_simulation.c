/*
 * Runs made-up pipelines on the real worker loop, and compares them with the model. One seed picks
 * the pipeline, its input, the sizes of batches and rings, and which worker runs when.
 *
 * With the arguments FIRST and COUNT, it runs those seeds.
 */
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "dataplane/runtime/tuning.h"
#include "tests/simulator/model.h"
#include "tests/simulator/rig.h"
#include "tests/unit/unit.h"

#define USUAL_SEEDS 600
#define MOST_STEPS 10000000

/* News that wakes nobody, such as the time, crosses a shuffle in each of these. */
#define QUIET_ROUNDS 4

static struct scenario scenario;
static char failure[80];

/* Each worker runs at a speed of its own, and barriers and a full sink come at any time. */
struct schedule {
    uint64_t *seed;
    uint64_t slowness[RIG_WORKERS];
    uint64_t largest_batch;
    uint64_t steps;
};

static void ask_for_barrier(void)
{
    uint64_t epoch = rig.job.barrier;
    for (size_t i = 0; i < scenario.worker_count; i++)
        if (rig.job.workers[i]->reported_epoch < epoch)
            return;
    job_command(&rig.job, (struct command){.kind = COMMAND_BARRIER, .epoch = epoch + 1});
}

/* Returns the most that any worker did; STEP_DONE only if all are done. */
static enum step_result run_round(struct schedule *schedule, bool disturbed)
{
    uint64_t *seed = schedule->seed;
    enum step_result most = STEP_IDLE;
    uint32_t done_count = 0;
    if (disturbed && !random_below(seed, 10))
        ask_for_barrier();
    for (uint32_t i = 0; i < scenario.worker_count; i++) {
        if (disturbed && random_below(seed, schedule->slowness[i]))
            continue;
        rig.batch_rows = 1 + (uint32_t)random_below(seed, schedule->largest_batch);
        rig.sink_is_full = disturbed && !random_below(seed, 4);
        enum step_result result = rig_step(i);
        done_count += result == STEP_DONE;
        most = result == STEP_DONE ? most : MAX(most, result);
    }
    ASSERT(++schedule->steps < MOST_STEPS);
    return done_count == scenario.worker_count ? STEP_DONE : most;
}

static void catch_up(struct schedule *schedule)
{
    while (random_below(schedule->seed, 4))
        run_round(schedule, true);
    for (int quiet = 0; quiet < QUIET_ROUNDS;)
        quiet = run_round(schedule, false) == STEP_IDLE ? quiet + 1 : 0;
}

static void run_engine(uint64_t *seed)
{
    struct schedule schedule = {.seed = seed, .largest_batch = 1UL << random_below(seed, 11)};
    for (size_t i = 0; i < RIG_WORKERS; i++)
        schedule.slowness[i] = 1UL << random_below(seed, 4);
    uint64_t rows_per_round = 1UL << random_below(seed, 11);
    catch_up(&schedule);
    for (const struct row *row = scenario.rows; row < scenario.rows + scenario.row_count; row++) {
        if (row->waits)
            catch_up(&schedule);
        rig.now.wall_us += row->pause_ms * 1000;
        if (row->pause_ms)
            catch_up(&schedule);
        buffer_printf(&rig.queues[row->queue].lines, "{\"k\":%ld,\"t\":%ld,\"v\":%ld}\n", row->key,
                      row->time, row->value);
        if (!random_below(seed, rows_per_round))
            run_round(&schedule, true);
    }
    if (scenario.row_count && scenario.rows[scenario.row_count - 1].waits)
        catch_up(&schedule);
    do
        rig.queues[random_below(seed, RIG_WORKERS)].ended = true;
    while (run_round(&schedule, true) != STEP_DONE && run_round(&schedule, false) != STEP_DONE);
}

static int64_t integer_in(const json_t *object, const char *name)
{
    double number = json_number_value(json_object_get(object, name));
    return (int64_t)number;
}

static struct outcome read_output(void)
{
    struct outcome outcome = {.late_rows = rig_failed_rows()};
    for (size_t at = 0; at < rig.output.len;) {
        json_error_t error;
        json_t *row =
            json_loadb(rig.output.data + at, rig.output.len - at, JSON_DISABLE_EOF_CHECK, &error);
        const json_t *pane = json_object_get(row, "pane");
        const char *text = json_string_value(json_object_get(row, "text"));
        struct result result = {
            .key = integer_in(row, "k"),
            .start = MAX(integer_in(row, "start"), -FOREVER),
            .end = MIN(integer_in(row, "end"), FOREVER),
            .count = json_object_get(row, "n") ? integer_in(row, "n") : 1,
            .sum = integer_in(row, "v"),
            .text = text ? strtol(text, NULL, 10) : -1,
            .index = integer_in(pane, "index"),
            .nonspeculative_index = integer_in(pane, "nonspeculative_index"),
            .is_last = json_is_true(json_object_get(pane, "is_last")),
            .timing = *json_string_value(json_object_get(pane, "timing")),
        };
        ARENA_PUSH(&rig.arena, outcome.results, outcome.count, result);
        json_decref(row);
        at += (size_t)error.position + 1;
    }
    return outcome;
}

static int compare_results(const void *a, const void *b)
{
    const int64_t *x = a, *y = b;
    for (size_t i = 0; i < sizeof(struct result) / sizeof *x; i++)
        if (x[i] != y[i])
            return x[i] < y[i] ? -1 : 1;
    return 0;
}

static void sort(struct outcome *outcome)
{
    if (outcome->count)
        qsort(outcome->results, outcome->count, sizeof(struct result), compare_results);
}

/* The panes of a second grouping depend on which worker is first, but not its windows' totals. */
static void add_up(struct outcome *outcome)
{
    for (struct result *r = outcome->results; r < outcome->results + outcome->count; r++)
        *r = (struct result){.end = scenario.gap ? 0 : r->end, .count = r->count, .sum = r->sum};
    sort(outcome);
    size_t count = 0;
    for (size_t i = 0; i < outcome->count; i++) {
        struct result next = outcome->results[i];
        if (count && outcome->results[count - 1].end == next.end) {
            next.count += outcome->results[--count].count;
            next.sum += outcome->results[count].sum;
        }
        outcome->results[count++] = next;
    }
    outcome->count = count;
}

static void print_result(const char *label, const struct outcome *outcome, size_t index)
{
    fprintf(stderr, "%s: %zu results and %lu late rows\n", label, outcome->count,
            outcome->late_rows);
    for (size_t i = index; i < MIN(index + 3, outcome->count); i++) {
        const struct result *r = &outcome->results[i];
        fprintf(stderr, "  key %ld [%ld, %ld): %ld rows, sum %ld, text %ld, pane %c %ld %ld%s\n",
                r->key, r->start, r->end, r->count, r->sum, r->text, (char)r->timing, r->index,
                r->nonspeculative_index, r->is_last ? " last" : "");
    }
}

static bool agree(struct outcome *expected, struct outcome *actual)
{
    for (int i = 0; i < 2; i++)
        (scenario.shape == SHAPE_REGROUP ? add_up : sort)(i ? expected : actual);
    size_t same = 0;
    while (same < MIN(expected->count, actual->count) &&
           compare_results(&expected->results[same], &actual->results[same]) == 0)
        same++;
    if (same == MAX(expected->count, actual->count) && expected->late_rows == actual->late_rows)
        return true;
    print_result("the model", expected, same);
    print_result("the engine", actual, same);
    return false;
}

static bool simulate(uint64_t seed)
{
    scenario_make(&scenario, &seed);
    tuning = (struct tuning){
        .ring_slots = 2U << random_below(&seed, 4),
        .partial_bytes = 1UL << random_below(&seed, 24),
        .parcel_bytes = 1UL << random_below(&seed, 18),
        .spare_bytes = 1UL << random_below(&seed, 18),
    };
    struct buffer pipeline = {0};
    scenario_print(&scenario, &pipeline);
    rig_start(pipeline.data, scenario.worker_count, random_next(&seed));
    run_engine(&seed);
    struct outcome expected = model_run(&rig.arena, &scenario), actual = read_output();
    bool agreed = agree(&expected, &actual);
    if (!agreed)
        fprintf(stderr, "%zu rows on %u workers\n%s", scenario.row_count, scenario.worker_count,
                pipeline.data);
    rig_stop();
    buffer_free(&pipeline);
    return agreed;
}

static void name_the_seed(int signal)
{
    (void)!write(STDERR_FILENO, failure, strlen(failure));
    _exit(signal ? 128 + signal : 1);
}

int main(int argc, char **argv)
{
    uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : USUAL_SEEDS;
    signal(SIGABRT, name_the_seed);
    signal(SIGSEGV, name_the_seed);
    for (uint64_t seed = first; seed - first < count; seed++) {
        snprintf(failure, sizeof failure, "failed: make simulate SEED=%lu SEEDS=1\n", seed);
        if (!simulate(seed))
            name_the_seed(0);
    }
    printf("simulation: %lu seeds from %lu agree with the model\n", count, first);
    return 0;
}
