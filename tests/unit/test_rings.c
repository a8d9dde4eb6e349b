/* The rings, between real threads. These are the tests that ThreadSanitizer is run on. */
#include <sched.h>

#include "dataplane/runtime/exchange.h"
#include "dataplane/runtime/thread.h"
#include "dataplane/runtime/worker.h"
#include "tests/unit/unit.h"

#define STREAM_BYTES (5 * BYTE_RING_CAPACITY)

static char byte_at(size_t offset)
{
    return (char)(offset % 251);
}

static void *write_stream(void *ring)
{
    uint64_t seed = 1;
    char piece[70000];
    for (size_t sent = 0; sent < STREAM_BYTES; sched_yield()) {
        size_t size = random_below(&seed, sizeof piece);
        size = MIN(size, STREAM_BYTES - sent);
        for (size_t i = 0; i < size; i++)
            piece[i] = byte_at(sent + i);
        sent += byte_ring_write(ring, (struct str){piece, size});
    }
    return NULL;
}

static void a_byte_ring_is_a_pipe(void **state)
{
    (void)state;
    struct byte_ring *ring = must_zalloc_aligned(sizeof *ring);
    pthread_t writer;
    must_start_thread(&writer, write_stream, ring);
    size_t wrong = 0;
    for (size_t received = 0; received < STREAM_BYTES; sched_yield()) {
        struct str bytes = byte_ring_peek(ring);
        for (size_t i = 0; i < bytes.len; i++)
            wrong += bytes.ptr[i] != byte_at(received++);
        byte_ring_consume(ring, bytes.len);
    }
    pthread_join(writer, NULL);
    assert_int_equal(wrong, 0);
    free(ring);
}

#define WORKERS 4
#define PARCELS 3000
#define PARCELS_PER_EPOCH 100

struct parcel {
    uint32_t from;
    int64_t number; /* also its event time */
};

struct party {
    struct op op;
    struct exchange *exchange;
    size_t received;
    size_t violations;
};

static void receive_parcels(struct party *self, struct exchange_end *end, int64_t *last_from)
{
    for (struct parcel *parcel; (parcel = exchange_receive(end)); free(parcel)) {
        self->violations += parcel->number <= last_from[parcel->from];
        self->violations += parcel->number < end->watermark;
        self->violations += (uint64_t)(parcel->number - 1) / PARCELS_PER_EPOCH != end->epoch;
        last_from[parcel->from] = parcel->number;
        self->received++;
    }
}

static void *take_part(void *argument)
{
    struct party *self = argument;
    uint32_t me = op_worker_index(&self->op);
    uint64_t seed = me;
    int64_t sent = 0, last_from[WORKERS] = {0};
    struct exchange_end end;
    exchange_open(&end, self->exchange, &self->op);
    while (!exchange_done(&end)) {
        if (exchange_flush(&end) && sent < PARCELS) {
            struct parcel *parcel = must_alloc(sizeof *parcel);
            *parcel = (struct parcel){me, ++sent};
            exchange_send(&end, (uint32_t)random_below(&seed, WORKERS), parcel, sizeof *parcel);
            exchange_announce(&end, sent,
                              sent == PARCELS ? EPOCH_FINAL : (uint64_t)sent / PARCELS_PER_EPOCH);
        } else {
            sched_yield();
        }
        if (random_below(&seed, 8) == 0)
            receive_parcels(self, &end, last_from);
    }
    exchange_close(&end);
    return NULL;
}

static void a_shuffle_keeps_order_watermarks_and_barriers(void **state)
{
    (void)state;
    Placement placement = PLACEMENT__INIT;
    Placement *placements[WORKERS] = {&placement, &placement, &placement, &placement};
    Plan plan = {.workers = placements, .n_workers = WORKERS};
    struct job job = {.plan = &plan, .pages = must_zalloc_aligned(WORKERS * worker_page_size(0))};
    assert_true(job_open(&job, NULL, &(struct error){0}));
    struct exchange *exchange = exchange_new(WORKERS, free);
    struct party parties[WORKERS];
    pthread_t threads[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        parties[i] =
            (struct party){.op = {.job = &job, .worker = job.workers[i]}, .exchange = exchange};
        must_start_thread(&threads[i], take_part, &parties[i]);
    }
    size_t received = 0;
    for (size_t i = 0; i < WORKERS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(parties[i].violations, 0);
        received += parties[i].received;
    }
    assert_int_equal(received, WORKERS * PARCELS);
    exchange_free(exchange);
    job_close(&job);
    free(job.pages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_byte_ring_is_a_pipe),
        cmocka_unit_test(a_shuffle_keeps_order_watermarks_and_barriers),
    };
    return cmocka_run_group_tests_name("rings", tests, NULL, NULL);
}
