#include "dataplane/ops/side_input.h"

#include "dataplane/data/codec.h"
#include "dataplane/ops/ops.h"
#include "dataplane/ops/reloader.h"
#include "dataplane/runtime/worker.h"
#include "dataplane/state/blobs.h"
#include "dataplane/state/store.h"

/* Filled by the worker's node's publisher, and emptied by the worker. */
struct mailbox {
    CACHE_ALIGNED struct edition *_Atomic edition;
    /* A node's first worker's. It is here because that worker may finish before the others. */
    struct reloader *reloader;
};

struct post_office {
    const struct job *job;
    struct error *_Atomic warning; /* for whichever worker is still looking rows up */
    struct mailbox mailboxes[];
};

struct side_input {
    struct op op;
    struct edition *current;
    uint32_t reader_count; /* on this worker */

    /* Only on a node's first worker. */
    struct store building; /* a table for each open window */
    int64_t watermark;
    bool published;
    struct buffer storage;
    size_t counted_bytes;
};

void edition_release(struct edition *edition)
{
    if (edition && atomic_fetch_sub(&edition->references, 1) == 1) {
        table_free(edition->table);
        free(edition);
    }
}

static void *share_mailboxes(const Operator *plan, const struct job *job, struct error *error)
{
    (void)error;
    size_t count = job->plan->n_workers;
    struct post_office *office =
        must_zalloc_aligned(sizeof *office + count * sizeof(struct mailbox));
    office->job = job;
    for (uint32_t i = 0; plan->side_input->refresh_us && i < count; i++)
        if (job_is_first_on_node(job, i))
            office->mailboxes[i].reloader = reloader_new(plan->side_input, job->plan, office, i);
    return office;
}

static void unshare_mailboxes(void *shared)
{
    struct post_office *office = shared;
    size_t count = office->job->plan->n_workers;
    for (size_t i = 0; i < count; i++)
        reloader_free(office->mailboxes[i].reloader);
    for (size_t i = 0; i < count; i++)
        edition_release(office->mailboxes[i].edition);
    free(office->warning);
    free(office);
}

static struct mailbox *mailbox_of(void *shared, uint32_t worker)
{
    return &((struct post_office *)shared)->mailboxes[worker];
}

struct edition *side_input_collect(struct post_office *office)
{
    return atomic_exchange(&office->mailboxes[0].edition, NULL);
}

void side_input_publish(struct post_office *office, uint32_t worker, struct edition *edition)
{
    const struct job *job = office->job;
    do {
        atomic_fetch_add(&edition->references, 1);
        edition_release(atomic_exchange(&office->mailboxes[worker].edition, edition));
        worker_wake(job->workers[worker]);
    } while (++worker < job->plan->n_workers && !job_is_first_on_node(job, worker));
    edition_release(edition);
}

void side_input_warn(struct post_office *office, const struct error *reason)
{
    struct error *warning = must_alloc(sizeof *warning);
    *warning = *reason;
    free(atomic_exchange(&office->warning, warning));
}

struct side_input *side_input_subscribe(const struct op *reader, uint32_t id)
{
    const struct vertex *vertex = reader->worker->vertices;
    while (vertex->op->class != &side_input_op || vertex->op->plan->side_input->id != id)
        vertex++;
    struct side_input *self = (struct side_input *)vertex->op;
    self->reader_count++;
    return self;
}

void side_input_unsubscribe(struct side_input *self, struct edition **edition)
{
    edition_release(*edition);
    *edition = NULL;
    if (--self->reader_count)
        return;
    edition_release(self->current);
    self->current = NULL;
}

static void count_state(struct side_input *self)
{
    if (!job_is_first_on_node(self->op.job, op_worker_index(&self->op)))
        return;
    size_t bytes = self->building.bytes + (self->current ? table_bytes(self->current->table) : 0);
    op_count_state(&self->op, &self->counted_bytes, bytes);
}

void side_input_follow(struct side_input *self, struct edition **edition)
{
    struct post_office *office = self->op.shared;
    struct mailbox *mailbox = mailbox_of(office, op_worker_index(&self->op));
    struct error *warning = atomic_load_explicit(&office->warning, memory_order_relaxed);
    if (UNLIKELY(warning) && (warning = atomic_exchange(&office->warning, NULL))) {
        op_notice(&self->op, "the side input was not refreshed, and its old rows stay: %s",
                  warning->message);
        free(warning);
    }
    if (UNLIKELY(atomic_load_explicit(&mailbox->edition, memory_order_relaxed))) {
        edition_release(self->current);
        self->current = atomic_exchange(&mailbox->edition, NULL);
        count_state(self);
    }
    if (UNLIKELY(*edition != self->current)) {
        edition_release(*edition);
        atomic_fetch_add(&self->current->references, 1);
        *edition = self->current;
    }
}

static bool side_input_open(struct op *op, struct error *error)
{
    (void)error;
    struct side_input *self = (struct side_input *)op;
    self->building.state_size = sizeof(struct list);
    self->watermark = TIME_MIN;
    return true;
}

static void side_input_close(struct op *op)
{
    struct side_input *self = (struct side_input *)op;
    edition_release(self->current);
    store_free(&self->building);
    buffer_free(&self->storage);
}

static struct table *table_for(struct store *store, int64_t window)
{
    struct table *table = store_find(store, window, 0);
    if (UNLIKELY(!table)) {
        table = store_create(store, window, 0);
        timers_set(&store->timers, (struct timer){.time = window, .window = window});
    }
    return table;
}

static int64_t window_of(const struct op *op, const struct batch *batch, size_t row)
{
    return op->plan->side_input->windowed ? times_at(batch->windows, row) : TIME_MAX;
}

static void find_late_rows(struct side_input *self, const struct batch *batch,
                           struct faults *faults)
{
    for (size_t row = 0; row < batch->count; row++) {
        int64_t window = window_of(&self->op, batch, row);
        char closed[TIMESTAMP_TEXT_MAX];
        if (UNLIKELY(window <= MAX(times_at(batch->arrivals, row), self->watermark)))
            faults_add(faults, row, REASON__LATE,
                       "the row is late for the side input: its window closed at %s",
                       timestamp_format(closed, window));
    }
}

static enum process_result side_input_process(struct op *op, const struct batch *batch,
                                              uint64_t *cursor)
{
    (void)cursor;
    struct side_input *self = (struct side_input *)op;
    size_t key_count = op->plan->side_input->key_count;
    struct faults faults = op_faults(op, batch);
    struct key keys[BATCH_ROWS];
    keys_encode(batch->columns, key_count, op->job->plan->hash_seed, &self->storage, keys, &faults);
    find_late_rows(self, batch, &faults);
    /* Every node finds the same faults. */
    if (op_worker_index(op) == 0)
        op_reject(op, batch, &faults, batch);

    /* A key that holds a null stays out, so that it matches nothing. */
    struct table *tables[BATCH_ROWS];
    uint32_t rows[BATCH_ROWS], count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        bool usable = !faults_has(&faults, row);
        for (size_t i = 0; i < key_count; i++)
            usable &= !vec_is_null(&batch->columns[i], row);
        if (!usable)
            continue;
        tables[count] = table_for(&self->building, window_of(op, batch, row));
        keys[count] = keys[row];
        rows[count++] = row;
    }
    char *lists[BATCH_ROWS];
    tables_find(tables, keys, count, lists);

    Type type = *batch->type;
    type.fields += key_count;
    type.n_fields -= key_count;
    struct vec found = {.type = &type, .children = (struct vec *)batch->columns + key_count};
    for (uint32_t i = 0; i < count; i++) {
        self->storage.len = 0;
        codec_put_framed(&self->storage, &found, rows[i]);
        list_append(&tables[i]->blobs, (struct list *)lists[i], buffer_view(&self->storage));
        store_account(&self->building, tables[i]);
    }
    count_state(self);
    return PROCESS_DONE;
}

/* The last of the windows that have closed, or NULL. */
static struct table *take_closed(struct store *store, int64_t watermark)
{
    struct table *last = NULL;
    while (timers_due(&store->timers, watermark)) {
        if (last)
            table_free(last);
        last = store_find(store, timers_pop(&store->timers).window, 0);
        store_detach(store, last);
    }
    return last;
}

static void side_input_advance(struct op *op, struct progress *progress)
{
    struct side_input *self = (struct side_input *)op;
    if (!job_is_first_on_node(op->job, op_worker_index(op)))
        return;
    self->watermark = progress->watermark;
    /* An input that has no rows is known to be empty only at its end. */
    if (self->watermark == TIME_MAX && !self->published && !self->building.table_count)
        table_for(&self->building, TIME_MAX);
    struct table *table = take_closed(&self->building, self->watermark);
    if (!table)
        return;
    struct edition *edition = must_alloc(sizeof *edition);
    *edition = (struct edition){.table = table, .references = 1};
    side_input_publish(op->shared, op_worker_index(op), edition);
    self->published = true;
    struct reloader *reloader = mailbox_of(op->shared, op_worker_index(op))->reloader;
    if (reloader)
        reloader_start(reloader);
}

const struct op_class side_input_op = {
    .size = sizeof(struct side_input),
    .share = share_mailboxes,
    .unshare = unshare_mailboxes,
    .open = side_input_open,
    .close = side_input_close,
    .process = side_input_process,
    .advance = side_input_advance,
};
