/*
 * A receive queue and a transmit queue of a DPDK port, shared by all who use the port.
 *
 * Each half has a latch. As a rule only one worker takes it, but with fewer queues than workers
 * several do, and so does the device's keeper. A worker that finds it taken tries again later.
 *
 * Whoever reads the queue passes on what is not its own: to the host, and to the backlog of each
 * other listener that wants it. A full backlog drops, so that one source never stalls another.
 */
#pragma once

#include <rte_mbuf.h>

#include "dataplane/net/host.h"
#include "dataplane/net/intake.h"

#define BACKLOG_FRAMES 4096

/* No receive ring holds more: the limit is memif's, and NICs are given less. */
#define RING_FRAMES_MAX 16384

typedef _Atomic bool latch;

static inline bool latch_try(latch *l)
{
    return !atomic_exchange_explicit(l, true, memory_order_acquire);
}

static inline void latch_release(latch *l)
{
    atomic_store_explicit(l, false, memory_order_release);
}

/* Waits, so it is not for workers. */
void latch_take(latch *l);

/* One source, on one queue. */
struct listener {
    struct selector selector;
    _Atomic bool gone;     /* by the source */
    _Atomic uint64_t lost; /* to a full backlog; by the latch's holder, as is the rest */
    uint32_t read;
    uint32_t written;
    struct rte_mbuf *backlog[BACKLOG_FRAMES];
};

struct queue {
    uint16_t port;
    uint16_t index;
    bool running; /* the port has started; changed only with both latches */
    struct rte_mempool *pool;
    const struct host *host;
    struct listener *listeners;
    size_t listener_count;

    CACHE_ALIGNED latch receiving;
    CACHE_ALIGNED latch sending;
    _Atomic bool has_sent;
};

/*
 * Puts up to INTAKE_FRAMES frames through a listener's intake, and returns how many, or -1 if
 * the queue is in other hands. The caller frees `mbufs` when it has finished with the datagrams.
 */
int queue_receive(struct queue *queue, struct listener *listener, struct intake *intake,
                  int64_t time_us, struct rte_mbuf *mbufs[INTAKE_FRAMES]);

/* Passes on all that is in the receive ring. The caller has the latch. */
void queue_pass_on_all(struct queue *queue);

/* Returns how many of the frames the port took, from the first on. The rest stay the caller's. */
size_t queue_send(struct queue *queue, struct rte_mbuf **mbufs, size_t count);

struct mouth queue_mouth(struct queue *queue);
