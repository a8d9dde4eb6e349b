/* Headers as they are on the wire: in network order, and at any alignment. */
#pragma once

#include <net/ethernet.h>

#include "dataplane/base/ip.h"

#define PACKED __attribute__((packed))

#define ETHERTYPE_QINQ 0x88a8
#define ETHERTYPE_OLD_QINQ 0x9100
#define VLAN_ID_MASK 0xfff

#define IPV4_NO_OPTIONS 0x45
#define IPV4_MORE_FRAGMENTS 0x2000
#define IPV4_OFFSET_MASK 0x1fff /* counts 8 bytes */
#define IPV6_MORE_FRAGMENTS 1
#define IPV6_OFFSET_MASK 0xfff8
#define IP_MAX_LENGTH 65535

struct mac {
    uint8_t bytes[6];
};

#define MAC_BROADCAST ((struct mac){{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}})

struct PACKED ethernet_header {
    struct mac destination;
    struct mac source;
    uint16_t type;
};

struct PACKED vlan_header {
    uint16_t tag;
    uint16_t type;
};

struct PACKED ipv4_header {
    uint8_t version_and_words;
    uint8_t service;
    uint16_t length;
    uint16_t id;
    uint16_t fragment;
    uint8_t ttl;
    uint8_t protocol;
    uint16_t checksum;
    uint32_t source;
    uint32_t destination;
};

struct PACKED ipv6_header {
    uint32_t version_and_flow;
    uint16_t payload_length;
    uint8_t protocol;
    uint8_t ttl;
    struct ip_addr source;
    struct ip_addr destination;
};

struct PACKED ipv6_fragment_header {
    uint8_t protocol;
    uint8_t reserved;
    uint16_t fragment;
    uint32_t id;
};

struct PACKED udp_header {
    uint16_t source_port;
    uint16_t destination_port;
    uint16_t length;
    uint16_t checksum;
};

/* The most that a frame of ours has in front of its IP packet. */
#define LINK_HEADER_MAX (sizeof(struct ethernet_header) + sizeof(struct vlan_header))

static inline uint16_t load_be16(const void *from)
{
    uint16_t value;
    memcpy(&value, from, sizeof value);
    return ntohs(value);
}

static inline size_t udp_max_payload(struct ip_addr destination)
{
    return IP_MAX_LENGTH - sizeof(struct udp_header) -
           (ip_is_v4(destination) ? sizeof(struct ipv4_header) : 0);
}
