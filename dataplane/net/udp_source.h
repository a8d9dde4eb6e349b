/* What the ways of receiving have in common. Each is an operator that starts with this struct. */
#pragma once

#include "dataplane/net/delivery.h"
#include "dataplane/net/intake.h"

struct udp_source;

struct receiver {
    /*
     * Lets go of the memory of the last datagrams, and puts new ones in the intake. The result is
     * POLL_IDLE only if there was nothing to read.
     */
    enum poll_result (*receive)(struct udp_source *source);

    /* Only live sources have these. After `stop`, receiving soon runs dry or is POLL_DONE. */
    void (*stop)(struct udp_source *source);
    void (*count_drops)(struct udp_source *source);
};

struct udp_source {
    struct op op;
    const struct receiver *receiver; /* NULL on a worker that has nothing to read */
    struct delivery delivery;
    int64_t time_us; /* of the newest frame; a capture sets it, and otherwise the wall clock */
    int64_t drops_due_ns;
    bool stopped;
    bool ended;
    struct intake intake;
};

extern const struct op_class capture_source_op;
extern const struct op_class device_source_op;
extern const struct op_class interface_source_op;
extern const struct op_class socket_source_op;

struct selector udp_source_selector(const UdpSource *plan);

/* For `open`, on a worker that reads. */
void udp_source_start(struct udp_source *source, const struct receiver *receiver);

/* Says that datagrams sent from now on will be received. */
void udp_source_announce(struct udp_source *source);

enum poll_result udp_source_poll(struct op *op);
void udp_source_close(struct op *op);
