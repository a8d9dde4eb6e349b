/* Spreads encoded records evenly over shards, and takes each shard to the worker that writes it. */
#include "dataplane/ops/ops.h"
#include "dataplane/runtime/exchange.h"
#include "dataplane/runtime/job.h"

/* Some records for one shard. Their text follows `records`. */
struct hand {
    struct hand *next;
    uint32_t shard;
    uint32_t count;
    struct str records[];
};

struct deal {
    struct op op;
    struct exchange_end shuffle;
    uint32_t next_shard;
    struct hand *received; /* a list; the batch under way is its first */
};

static void discard_hands(void *hands)
{
    for (struct hand *hand = hands, *next; hand; hand = next) {
        next = hand->next;
        free(hand);
    }
}

static void *deal_share(const Operator *plan, const struct job *job, struct error *error)
{
    (void)plan, (void)error;
    return exchange_new((uint32_t)job->plan->n_workers, discard_hands);
}

static bool deal_open(struct op *op, struct error *error)
{
    (void)error;
    struct deal *self = (struct deal *)op;
    self->next_shard = op_worker_index(op) % op->plan->deal->shards;
    exchange_open(&self->shuffle, op->shared, op);
    return true;
}

static void deal_close(struct op *op)
{
    struct deal *self = (struct deal *)op;
    discard_hands(self->received);
    exchange_close(&self->shuffle);
}

static struct hand *make_hand(const struct batch *batch, uint32_t first, uint32_t count)
{
    struct str text = batch_lines(batch, first, count);
    struct hand *hand = must_alloc(sizeof *hand + count * sizeof(struct str) + text.len + PADDING);
    *hand = (struct hand){.count = count};
    const char *copy = memcpy(hand->records + count, text.ptr, text.len);
    for (uint32_t i = 0; i < count; i++) {
        struct str record = batch->columns[0].strs[first + i];
        hand->records[i] = (struct str){copy + (record.ptr - text.ptr), record.len};
    }
    return hand;
}

static enum process_result deal_process(struct op *op, const struct batch *batch, uint64_t *cursor)
{
    (void)cursor;
    struct deal *self = (struct deal *)op;
    uint32_t shards = op->plan->deal->shards, worker_count = op_worker_count(op);
    struct hand **hands = arena_zalloc(op_scratch(op), worker_count * sizeof(void *));
    size_t *bytes = arena_zalloc(op_scratch(op), worker_count * sizeof *bytes);
    uint32_t each = (batch->count + shards - 1) / shards;
    for (uint32_t first = 0; first < batch->count; first += each) {
        struct hand *hand = make_hand(batch, first, MIN(each, batch->count - first));
        hand->shard = self->next_shard;
        self->next_shard = (self->next_shard + 1) % shards;
        uint32_t owner = hand->shard % worker_count;
        hand->next = hands[owner];
        hands[owner] = hand;
        bytes[owner] += batch_lines(batch, first, hand->count).len;
    }
    for (uint32_t owner = 0; owner < worker_count; owner++)
        if (hands[owner])
            exchange_send(&self->shuffle, owner, hands[owner], bytes[owner]);
    counter_add(&op->counters->rows_used, batch->count);
    return PROCESS_DONE;
}

/* Sinks have no use for a watermark, so only barriers go through. */
static void deal_advance(struct op *op, struct progress *progress)
{
    exchange_announce(&((struct deal *)op)->shuffle, TIME_MIN, progress->epoch);
}

static bool deal_flush(struct op *op)
{
    return exchange_flush(&((struct deal *)op)->shuffle);
}

static enum poll_result deal_poll(struct op *op)
{
    struct deal *self = (struct deal *)op;
    struct hand *hand = self->received;
    self->received = hand ? hand->next : NULL;
    free(hand);
    if (!self->received && !(self->received = exchange_receive(&self->shuffle))) {
        if (self->shuffle.epoch != EPOCH_FINAL)
            op->progress.epoch = self->shuffle.epoch;
        return exchange_done(&self->shuffle) ? POLL_DONE : POLL_IDLE;
    }

    hand = self->received;
    struct vec *column = ARENA_NEW(op_scratch(op), struct vec);
    *column = (struct vec){.type = op->plan->type->fields[0]->type, .strs = hand->records};
    struct batch *batch = batch_new(op_scratch(op), op->plan->type, column, hand->count);
    batch->partition = hand->shard;
    op_emit(op, batch);
    return POLL_BUSY;
}

const struct op_class deal_op = {
    .size = sizeof(struct deal),
    .share = deal_share,
    .unshare = exchange_free,
    .open = deal_open,
    .close = deal_close,
    .poll = deal_poll,
    .process = deal_process,
    .advance = deal_advance,
    .flush = deal_flush,
};
