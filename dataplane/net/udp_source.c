#include "dataplane/net/udp_source.h"

#include "dataplane/net/udp.h"

#define COUNT_DROPS_EVERY_NS (100 * NS_PER_MS)

const struct op_class *udp_source_class(const UdpSource *plan)
{
    static const struct op_class *const classes[] = {
        [VIA__SOCKET] = &socket_source_op,
        [VIA__INTERFACE] = &interface_source_op,
        [VIA__DEVICE] = &device_source_op,
        [VIA__CAPTURE] = &capture_source_op,
    };
    return classes[plan->attachment->via];
}

struct selector udp_source_selector(const UdpSource *plan)
{
    return (struct selector){
        .address = ip_of(plan->address),
        .port = (uint16_t)plan->port,
        .vlan = (uint16_t)plan->attachment->vlan,
    };
}

void udp_source_start(struct udp_source *source, const struct receiver *receiver)
{
    source->receiver = receiver;
    source->intake.selector = udp_source_selector(source->op.plan->udp_source);
}

void udp_source_announce(struct udp_source *source)
{
    const UdpSource *plan = source->op.plan->udp_source;
    const struct selector *selector = &source->intake.selector;
    char endpoint[ENDPOINT_TEXT_MAX];
    if (plan->attachment->via == VIA__SOCKET)
        op_notice(&source->op, "listening on %s",
                  endpoint_format(endpoint, selector->address, selector->port));
    else
        op_notice(&source->op, "listening on port %u of %s", plan->port, plan->attachment->name);
}

static enum poll_result receive_live(struct udp_source *source)
{
    struct op *op = &source->op;
    const struct receiver *receiver = source->receiver;
    /* What is turned away after the stop is no loss, so the count ends there. */
    if (!source->stopped && (op_draining(op) || op_now_ns(op) >= source->drops_due_ns)) {
        source->drops_due_ns = op_now_ns(op) + COUNT_DROPS_EVERY_NS;
        source->stopped = op_draining(op);
        receiver->count_drops(source);
        if (source->stopped)
            receiver->stop(source);
    }

    /* This time never goes back, even if the clock does, so it is also the watermark. */
    source->time_us = MAX(source->time_us, op_wall_us(op));
    enum poll_result result = receiver->receive(source);
    if (source->intake.count) {
        /* The step may have begun before these were sent. */
        int64_t now_us = clock_wall_us();
        source->time_us = MAX(source->time_us, now_us);
    }
    op->progress.watermark = source->time_us;
    return source->stopped && result == POLL_IDLE ? POLL_DONE : result;
}

/* Starts a new delivery, which may be empty. */
static enum poll_result receive(struct udp_source *source)
{
    struct intake *intake = &source->intake;
    intake_reset(intake);
    enum poll_result result =
        source->receiver->stop ? receive_live(source) : source->receiver->receive(source);
    source->ended = result == POLL_DONE;
    intake_expire(intake, source->ended ? INT64_MAX : source->time_us);

    uint64_t bytes = 0;
    for (size_t i = 0; i < intake->count; i++)
        bytes += intake->datagrams[i].length;
    counter_add(&source->op.counters->bytes, bytes);
    counter_add(&source->op.counters->datagrams, intake->count);
    source->delivery = (struct delivery){
        .next = intake->datagrams,
        .end = intake->datagrams + intake->count,
        .received_us = source->time_us,
    };
    return result;
}

enum poll_result udp_source_poll(struct op *op)
{
    struct udp_source *source = (struct udp_source *)op;
    struct delivery *delivery = &source->delivery;
    if (delivery->next == delivery->end) {
        if (!source->receiver || source->ended)
            return POLL_DONE;
        enum poll_result result = receive(source);
        if (delivery->next == delivery->end)
            return result;
    }
    delivery_emit(op, op->plan->udp_source, delivery);
    return POLL_BUSY;
}

void udp_source_close(struct op *op)
{
    intake_free(&((struct udp_source *)op)->intake);
}
