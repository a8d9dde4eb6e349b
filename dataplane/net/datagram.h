/* What every way of receiving yields, and all that decoding needs. */
#pragma once

#include "dataplane/base/ip.h"
#include "dataplane/data/fault.h"

struct datagram {
    char *payload; /* padded, and the byte after it may be overwritten */
    uint32_t length;
    uint16_t sender_port;
    uint16_t vlan; /* 0 for none */
    struct ip_addr sender;
    struct ip_addr destination;
    const struct fault *fault; /* NULL for a sound one; otherwise the payload is what is left */

    /* Only a capture's. Live datagrams share the time of their batch. */
    int64_t time_us;
    uint64_t number;
};
