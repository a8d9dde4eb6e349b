/* The near half of a Combine whose keys have their own times. See combine_keyed.h. */
#include "dataplane/data/codec.h"
#include "dataplane/ops/combine_keyed.h"
#include "dataplane/runtime/job.h"
#include "dataplane/runtime/tuning.h"

/* Enough to find a hot key's last piece in a batch. */
#define RECENT_PIECES 256

#define SYNCHRONIZED_TICK_US 1000

/* Makes the last piece of a key take in another, if they are bound to end up together. */
static bool extend(const Windowing *w, const struct table *table, struct piece *last,
                   const struct piece *piece, struct key key)
{
    struct key last_key = table_key_of(table, last);
    bool together = windows_are_sessions(w) ? piece->start < last->end && last->start < piece->end
                                            : piece->end == last->end;
    if (last_key.header != key.header || !together ||
        memcmp(last_key.words, key.words, 8 * key_word_count(key.header)) != 0)
        return false;
    last->start = MIN(last->start, piece->start);
    last->end = MAX(last->end, piece->end);
    last->rows++;
    return true;
}

static uint64_t measure(struct combine *self, const struct batch *rows, size_t row)
{
    struct buffer *bytes = &self->keyed->measured;
    bytes->len = 0;
    for (size_t i = 0; i < self->plan->n_aggregates; i++)
        codec_put(bytes, &rows->columns[self->key_count + i], row);
    return bytes->len;
}

void pieces_add(struct combine *self, const struct batch *rows, const struct key *keys)
{
    const struct op *op = &self->evaluating.op;
    struct keyed *keyed = self->keyed;
    const Windowing *w = self->plan->windowing;
    const Batching *batching = self->plan->batching;
    uint32_t worker_count = op_worker_count(op), me = op_worker_index(op);
    struct piece *recent[RECENT_PIECES] = {0};
    struct table *tables[BATCH_ROWS];
    char *states[BATCH_ROWS];
    for (size_t row = 0; row < rows->count; row++) {
        struct key key = keys[row];
        uint32_t owner = batching && batching->sharded ? me : key_owner(key.header, worker_count);
        if (UNLIKELY(!keyed->parcels[owner]))
            keyed->parcels[owner] = pieces_new(self);
        struct table *parcel = tables[row] = keyed->parcels[owner];

        struct piece piece = {
            .start = window_start_of(w, rows, row),
            .end = times_at(rows->windows, row),
            .timestamp = times_at(rows->timestamps, row),
            .arrival = MAX(times_at(rows->arrivals, row), self->input_watermark),
            .rows = 1,
            .bytes = batching && batching->most_bytes ? measure(self, rows, row) : 0,
        };
        bool alone = !keyed->combines_early || piece_is_behind(w, &piece);
        struct piece **last = &recent[key.header % RECENT_PIECES], *taker = *last;
        if (alone || !taker || !extend(w, parcel, taker, &piece, key)) {
            taker = (struct piece *)table_append(parcel, key);
            *taker = piece;
            *last = alone ? NULL : taker;
        }
        states[row] = taker->accumulators;
    }
    combine_add(self, rows, states, tables);
}

void pieces_advance(struct combine *self, const struct progress *progress)
{
    const struct op *op = &self->evaluating.op;
    struct exchange_end *shuffle = &self->shuffle;
    bool urgent = op->job->plan->streaming || progress->epoch != shuffle->announced_epoch ||
                  self->input_watermark != shuffle->announced_watermark;
    bool all_sent = true;
    for (uint32_t owner = 0; owner < op_worker_count(op); owner++) {
        struct table **parcel = &self->keyed->parcels[owner];
        if (*parcel && (urgent || table_bytes(*parcel) >= tuning.parcel_bytes)) {
            exchange_send(shuffle, owner, *parcel, table_bytes(*parcel));
            *parcel = NULL;
        }
        all_sent &= !*parcel;
    }
    exchange_announce(shuffle, self->input_watermark, progress->epoch);
    if (self->keyed->synchronized && all_sent)
        exchange_announce_processing_time(
            shuffle,
            progress->processing_us - floor_mod(progress->processing_us, SYNCHRONIZED_TICK_US));
}
