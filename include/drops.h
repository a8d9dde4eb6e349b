/* The places where a packet can be lost before it becomes a row. */
#pragma once

enum drop {
    DROP_SOCKET_FULL,
    DROP_PACKET_RING_FULL,
    DROP_NIC_FULL,
    DROP_NIC_ERROR,
    DROP_NO_MBUF,
    DROP_BACKLOG_FULL,
    DROP_COUNT,
};

struct drop_name {
    const char *key;  /* for --format json */
    const char *text; /* for people */
};

static const struct drop_name drop_names[DROP_COUNT] = {
    [DROP_SOCKET_FULL] = {"socketFull", "the kernel's socket buffer was full"},
    [DROP_PACKET_RING_FULL] = {"packetRingFull", "the interface's packet ring was full"},
    [DROP_NIC_FULL] = {"nicFull", "the device's receive ring was full"},
    [DROP_NIC_ERROR] = {"nicError", "the device found the frame damaged"},
    [DROP_NO_MBUF] = {"noMbuf", "the device had no free packet buffer"},
    [DROP_BACKLOG_FULL] = {"backlogFull", "the step's backlog on its device was full"},
};
