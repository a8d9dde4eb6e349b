#include "dataplane/net/queue.h"

#include <rte_ethdev.h>
#include <unistd.h>

#include "include/shared.h"

/* Drivers with vector code give no more at a time, and a burst stays in the first-level cache. */
#define BURST 32

void latch_take(latch *l)
{
    while (!latch_try(l))
        usleep(1);
}

size_t queue_send(struct queue *queue, struct rte_mbuf **mbufs, size_t count)
{
    if (!latch_try(&queue->sending))
        return 0;
    size_t sent =
        queue->running ? rte_eth_tx_burst(queue->port, queue->index, mbufs, (uint16_t)count) : 0;
    if (sent)
        atomic_store_explicit(&queue->has_sent, true, memory_order_relaxed);
    latch_release(&queue->sending);
    return sent;
}

static void send_copy(void *context, struct str frame)
{
    struct queue *queue = context;
    struct rte_mbuf *mbuf = rte_pktmbuf_alloc(queue->pool);
    if (!mbuf)
        return;
    memcpy(rte_pktmbuf_mtod(mbuf, char *), frame.ptr, frame.len);
    mbuf->pkt_len = mbuf->data_len = (uint16_t)frame.len;
    if (!queue_send(queue, &mbuf, 1))
        rte_pktmbuf_free(mbuf);
}

struct mouth queue_mouth(struct queue *queue)
{
    return (struct mouth){send_copy, queue};
}

/* Whether the frame is in one piece, with its padding. */
static ALWAYS_INLINE bool lies_flat(const struct rte_mbuf *mbuf)
{
    return mbuf->nb_segs == 1 && mbuf->data_off + mbuf->data_len + PADDING <= mbuf->buf_len;
}

/* The first segment. Returning it would cost 7 ns, in a copy that waits for these small stores. */
static ALWAYS_INLINE void view_frame(struct frame *frame, const struct rte_mbuf *mbuf,
                                     int64_t time_us)
{
    uint64_t flags = mbuf->ol_flags;
    *frame = (struct frame){
        .bytes = rte_pktmbuf_mtod(mbuf, char *),
        .length = mbuf->data_len,
        .stripped_vlan = flags & RTE_MBUF_F_RX_VLAN_STRIPPED ? mbuf->vlan_tci & VLAN_ID_MASK : 0,
        .link = LINK_ETHERNET,
        .skip_checksum = (flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_GOOD,
        .time_us = time_us,
    };
}

COLD static char *flatten(const struct rte_mbuf *mbuf, struct intake *intake)
{
    char *bytes = intake_alloc_frame(intake, mbuf->pkt_len);
    for (char *end = bytes; mbuf; mbuf = mbuf->next)
        end = mempcpy(end, rte_pktmbuf_mtod(mbuf, char *), mbuf->data_len);
    return bytes;
}

static void offer(struct listener *listener, struct rte_mbuf *mbuf)
{
    if (listener->written - listener->read == BACKLOG_FRAMES) {
        counter_add(&listener->lost, 1);
        return;
    }
    rte_pktmbuf_refcnt_update(mbuf, 1);
    listener->backlog[listener->written++ % BACKLOG_FRAMES] = mbuf;
}

/* The caller keeps its own reference to the mbuf. */
static void pass_on(struct queue *queue, struct rte_mbuf *mbuf, const struct listener *except)
{
    /* Only the headers matter here, so a frame that is not flat is cut to leave its padding. */
    struct frame frame;
    view_frame(&frame, mbuf, 0);
    frame.length = MIN(frame.length, (uint32_t)(mbuf->buf_len - mbuf->data_off - PADDING));
    struct packet packet;
    if (!frame_parse(&frame, &packet))
        return;
    host_hear(queue->host, &frame, &packet, queue_mouth(queue));
    for (size_t i = 0; i < queue->listener_count; i++) {
        struct listener *listener = &queue->listeners[i];
        if (listener != except && !listener->gone &&
            selector_may_want(&listener->selector, &packet))
            offer(listener, mbuf);
    }
}

static size_t read_ring(struct queue *queue, struct rte_mbuf **mbufs)
{
    return queue->running ? rte_eth_rx_burst(queue->port, queue->index, mbufs, BURST) : 0;
}

static size_t read_backlog(struct listener *listener, struct rte_mbuf **mbufs)
{
    size_t count = 0;
    while (count < BURST && listener->read != listener->written)
        mbufs[count++] = listener->backlog[listener->read++ % BACKLOG_FRAMES];
    return count;
}

void queue_pass_on_all(struct queue *queue)
{
    struct rte_mbuf *mbufs[BURST];
    size_t count = 1;
    for (size_t total = 0; count && total < RING_FRAMES_MAX; total += count) {
        count = read_ring(queue, mbufs);
        for (size_t i = 0; i < count; i++)
            pass_on(queue, mbufs[i], NULL);
        rte_pktmbuf_free_bulk(mbufs, (unsigned)count);
    }
}

static uint64_t take_in(struct intake *intake, struct rte_mbuf *const *mbufs, size_t count,
                        int64_t time_us)
{
    struct frame frames[BURST];
    for (size_t i = 0; i < count; i++) {
        view_frame(&frames[i], mbufs[i], time_us);
        /* A NIC's frames are not in our cache yet. */
        __builtin_prefetch(frames[i].bytes);
        if (UNLIKELY(!lies_flat(mbufs[i]))) {
            frames[i].bytes = flatten(mbufs[i], intake);
            frames[i].length = mbufs[i]->pkt_len;
        }
    }
    return intake_frames(intake, frames, count);
}

int queue_receive(struct queue *queue, struct listener *listener, struct intake *intake,
                  int64_t time_us, struct rte_mbuf *mbufs[INTAKE_FRAMES])
{
    if (!latch_try(&queue->receiving))
        return -1;
    size_t total = 0;
    size_t count;
    do {
        struct rte_mbuf **burst = mbufs + total;
        bool fresh = listener->read == listener->written;
        count = fresh ? read_ring(queue, burst) : read_backlog(listener, burst);
        if (!count)
            break;
        total += count;
        uint64_t others = take_in(intake, burst, count, time_us);
        /* Two sources may want the same datagram. */
        if (queue->listener_count > 1)
            others = (1ULL << count) - 1;
        for (; fresh && others; others &= others - 1)
            pass_on(queue, burst[__builtin_ctzll(others)], listener);
    } while (count == BURST && total < INTAKE_FRAMES);
    latch_release(&queue->receiving);
    return (int)total;
}
