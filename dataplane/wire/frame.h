/* The one frame parser: from a frame of any link to the packet in it. It trusts no byte. */
#pragma once

#include "dataplane/wire/wire.h"

enum link_type {
    LINK_ETHERNET,
    LINK_LOOPBACK, /* BSD's: four bytes of address family */
    LINK_RAW_IP,
    LINK_COOKED_V1,
    LINK_COOKED_V2,
};

struct frame {
    char *bytes; /* padded, and the byte after them may be overwritten */
    uint32_t length;
    uint16_t stripped_vlan; /* a tag that the kernel or the NIC took off; 0 for none */
    uint8_t link;           /* an enum link_type */
    bool skip_checksum;     /* it has been verified, or cannot be */
    int64_t time_us;
    uint64_t number; /* in a capture, counting from 1; otherwise 0 */
};

struct packet {
    uint16_t ether_type; /* IPv4, IPv6 or ARP, of which only `vlan` and the payload are known */
    uint16_t vlan;       /* the outer tag; 0 for none */
    uint8_t protocol;
    uint8_t ttl;
    struct ip_addr source;
    struct ip_addr destination;

    /* What follows the IP headers, without the link's padding. */
    char *payload;
    uint32_t length;
    uint32_t missing; /* the bytes that should follow those, but were cut off */

    bool more_fragments;
    uint32_t fragment_offset;
    uint32_t fragment_id;
};

static inline bool packet_is_fragment(const struct packet *packet)
{
    return packet->more_fragments || packet->fragment_offset;
}

/* False if the frame holds something else, or if its headers are malformed or incomplete. */
bool frame_parse(const struct frame *frame, struct packet *packet);

/* Steps over IPv6's extension headers, up to the payload or to the data of a fragment. */
bool packet_skip_extensions(struct packet *packet);
