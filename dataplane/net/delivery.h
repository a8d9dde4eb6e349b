/* From datagrams to batches of records. How they were received does not matter here. */
#pragma once

#include "dataplane/base/isa.h"
#include "dataplane/net/datagram.h"
#include "dataplane/runtime/op.h"

/* Datagrams that are being emitted, which may take several batches. */
struct delivery {
    const struct datagram *next;
    const struct datagram *end;
    uint32_t offset;     /* in `next`, of its first line that has not gone yet */
    int64_t received_us; /* for a live source: the time of them all */
};

/* One batch's worth. */
struct datagram_records {
    struct origin origin;
    const UdpSource *plan;
    int64_t received_us;
    uint32_t count;
    bool any_fault;
    struct str texts[BATCH_ROWS];
    const struct datagram *datagrams[BATCH_ROWS];
};

/* Fills `texts` and `datagrams`. A datagram with a fault is one record, whatever its lines. */
ISA_DECLARE(void, delivery_cut, (struct datagram_records * records, struct delivery *delivery));

/* Emits the next batch of a delivery. */
void delivery_emit(struct op *op, const UdpSource *plan, struct delivery *delivery);
