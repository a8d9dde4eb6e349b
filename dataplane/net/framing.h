/* Writing Ethernet frames. Wherever one is written, there must be PADDING after it. */
#pragma once

#include "dataplane/base/str.h"
#include "dataplane/wire/wire.h"

/* The headers that the frames of one conversation share. */
struct route {
    struct mac source_mac;
    struct mac destination_mac;
    uint16_t vlan; /* 0 for no tag */
    uint8_t ttl;
    bool router_alert; /* as group reports need */
    struct ip_addr source;
    struct ip_addr destination;
};

/* The MAC address of a group, and for any other address the broadcast one. */
struct mac mac_of_group(struct ip_addr ip);

/* Returns where the payload goes. */
char *framing_put_link(char *out, const struct route *route, uint16_t ether_type);

/* A whole frame around an ICMP, ICMPv6 or IGMP message, whose checksum this fills in. */
struct str framing_control(char *out, const struct route *route, uint8_t protocol,
                           struct str message);

/* Turns datagrams into frames. Start with the first four fields set. */
struct framer {
    struct route route;
    uint16_t source_port;
    uint16_t destination_port;
    uint16_t mtu;

    uint32_t id;
    struct udp_header udp;
    struct str payload;
    size_t offset; /* how much of the UDP header and the payload has been written */
    size_t total;
};

/* The payload is padded, no longer than udp_max_payload(), and stays until its last frame. */
void framer_start(struct framer *framer, struct str payload);

static inline bool framer_has_more(const struct framer *framer)
{
    return framer->offset < framer->total;
}

/* Writes the next frame, and returns its length: at most the MTU and LINK_HEADER_MAX. */
size_t framer_next(struct framer *framer, char *out);
