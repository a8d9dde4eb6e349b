#include "dataplane/net/udp_sink.h"

#include "dataplane/net/udp.h"

const struct op_class *udp_sink_class(const UdpSink *plan)
{
    static const struct op_class *const classes[] = {
        [VIA__SOCKET] = &socket_sink_op,
        [VIA__INTERFACE] = &socket_sink_op,
        [VIA__DEVICE] = &device_sink_op,
        [VIA__CAPTURE] = &capture_sink_op,
    };
    return classes[plan->attachment->via];
}

static void reject_too_large(struct op *op, const struct batch *batch, size_t limit)
{
    const struct str *payloads = batch->columns[0].strs;
    struct faults faults = op_faults(op, batch);
    for (size_t row = 0; row < batch->count; row++)
        if (UNLIKELY(payloads[row].len > limit))
            faults_add(&faults, row, REASON__TOO_LARGE,
                       "the row has %zu bytes, and a datagram holds at most %zu", payloads[row].len,
                       limit);
    if (faults.failed_count)
        op_reject(op, batch, &faults, batch);
}

static void count_sent(struct op *op, const struct str *payloads, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += payloads[i].len;
    counter_add(&op->counters->bytes, bytes);
    counter_add(&op->counters->datagrams, count);
    counter_add(&op->counters->rows_used, count);
}

enum process_result udp_sink_process(struct op *op, const struct batch *batch, uint64_t *cursor,
                                     struct ip_addr destination, udp_send *send)
{
    const struct str *payloads = batch->columns[0].strs;
    size_t limit = udp_max_payload(destination);
    if (!*cursor)
        reject_too_large(op, batch, limit);

    /* The cursor is one more than the next row, so that it is 0 only once. */
    for (size_t row = *cursor ? *cursor - 1 : 0, end; row < batch->count; row = end + 1) {
        for (end = row; end < batch->count && payloads[end].len <= limit;)
            end++;
        size_t sent = end > row ? send(op, payloads + row, end - row) : 0;
        count_sent(op, payloads + row, sent);
        if (row + sent < end) {
            *cursor = row + sent + 1;
            return PROCESS_WAIT;
        }
    }
    return PROCESS_DONE;
}

struct framer udp_sink_framer(const UdpSink *plan)
{
    const Attachment *attachment = plan->attachment;
    struct ip_addr destination = ip_of(plan->address);
    struct route route = {
        .destination_mac = mac_of_group(destination),
        .vlan = (uint16_t)attachment->vlan,
        .ttl = (uint8_t)plan->ttl,
        .source = *attachment->local_address ? ip_of(attachment->local_address)
                                             : ip_any_like(destination),
        .destination = destination,
    };
    if (plan->mac.len)
        memcpy(&route.destination_mac, plan->mac.data, sizeof route.destination_mac);
    return (struct framer){
        .route = route,
        .source_port = (uint16_t)(plan->local_port ? plan->local_port : plan->port),
        .destination_port = (uint16_t)plan->port,
        .mtu = (uint16_t)attachment->mtu,
    };
}
