/* Sending through a queue of a DPDK port. */
#include "dataplane/net/devices.h"
#include "dataplane/net/udp_sink.h"

#define EXPLAIN_WAIT_AFTER_NS (3 * NS_PER_SECOND)

struct device_sink {
    struct op op;
    struct queue *queue;
    struct framer framer;
    int64_t waiting_since_ns; /* 0 while the port takes what it is given */
    bool explained;
    size_t pending_count;
    struct rte_mbuf *pending[SENDER_FRAMES];
};

static void explain_wait(struct device_sink *self)
{
    const struct device_use *use = self->op.shared;
    const char *device = use->device->config.arguments;
    char address[IP_TEXT_MAX];
    struct mac mac;
    if (!use->device->link_up)
        op_notice(&self->op, "waiting for the link of %s to come up", device);
    else if (use->next_hop && !neighbour_mac(use->next_hop, &mac))
        op_notice(&self->op,
                  "waiting for %s to answer on %s; if it is on another network give `gateway`, "
                  "and if it never answers give `mac`",
                  ip_format(address, use->next_hop->station.ip), device);
    else
        op_notice(&self->op, "waiting for %s to take more frames", device);
}

static void note_wait(struct device_sink *self)
{
    int64_t now_ns = op_now_ns(&self->op);
    if (!self->waiting_since_ns)
        self->waiting_since_ns = now_ns;
    if (!self->explained && now_ns - self->waiting_since_ns > EXPLAIN_WAIT_AFTER_NS) {
        self->explained = true;
        explain_wait(self);
    }
}

/* Returns whether nothing is left pending. */
static bool send_pending(struct op *op)
{
    struct device_sink *self = (struct device_sink *)op;
    if (!self->pending_count)
        return true;
    size_t sent = queue_send(self->queue, self->pending, self->pending_count);
    if (sent)
        self->waiting_since_ns = 0;
    else
        note_wait(self);
    self->pending_count -= sent;
    memmove(self->pending, self->pending + sent, self->pending_count * sizeof(struct rte_mbuf *));
    return !self->pending_count;
}

/* False if there was no room for all the frames of the datagram. It goes on where it stopped. */
static bool add_frames(struct device_sink *self)
{
    while (framer_has_more(&self->framer)) {
        if (self->pending_count == SENDER_FRAMES && !send_pending(&self->op))
            return false;
        struct rte_mbuf *mbuf = rte_pktmbuf_alloc(self->queue->pool);
        if (!mbuf)
            return false;
        mbuf->pkt_len = mbuf->data_len =
            (uint16_t)framer_next(&self->framer, rte_pktmbuf_mtod(mbuf, char *));
        self->pending[self->pending_count++] = mbuf;
    }
    return true;
}

static size_t send_payloads(struct op *op, const struct str *payloads, size_t count)
{
    struct device_sink *self = (struct device_sink *)op;
    const struct device_use *use = op->shared;
    /* A NIC may take frames while its link is down, only to lose them. */
    if (!use->device->link_up ||
        (use->next_hop && !neighbour_mac(use->next_hop, &self->framer.route.destination_mac))) {
        note_wait(self);
        return 0;
    }
    size_t done = 0;
    for (; done < count; done++) {
        if (!framer_has_more(&self->framer))
            framer_start(&self->framer, payloads[done]);
        if (!add_frames(self))
            break;
    }
    send_pending(op);
    return done;
}

static enum process_result device_sink_process(struct op *op, const struct batch *batch,
                                               uint64_t *cursor)
{
    const struct device_sink *self = (struct device_sink *)op;
    return udp_sink_process(op, batch, cursor, self->framer.route.destination, send_payloads);
}

static bool device_sink_open(struct op *op, struct error *error)
{
    (void)error;
    struct device_sink *self = (struct device_sink *)op;
    const struct device *device = ((const struct device_use *)op->shared)->device;
    device_register_thread();
    self->queue = &device->queues[op_worker_index(op) % device->queue_count];
    self->framer = udp_sink_framer(op->plan->udp_sink);

    struct route *route = &self->framer.route;
    route->source_mac = device->host.mac;
    if (ip_is_any(route->source))
        route->source =
            host_address_for(&device->host, (struct station){route->destination, route->vlan});
    return true;
}

static void device_sink_close(struct op *op)
{
    struct device_sink *self = (struct device_sink *)op;
    rte_pktmbuf_free_bulk(self->pending, (unsigned)self->pending_count);
}

const struct op_class device_sink_op = {
    .size = sizeof(struct device_sink),
    .share = devices_share,
    .unshare = devices_unshare,
    .open = device_sink_open,
    .close = device_sink_close,
    .process = device_sink_process,
    .flush = send_pending,
};
