/*
 * The little that a DPDK port must say for stock senders and switches to reach it: ARP, neighbour
 * discovery, echo replies, and group reports. A host is constant once it is set up, apart from
 * what it learns of its neighbours, so any thread may use it.
 */
#pragma once

#include <stdatomic.h>

#include "dataplane/base/arena.h"
#include "dataplane/net/framing.h"
#include "dataplane/wire/frame.h"

/* The longest message that a host sends. A longer echo request gets no reply. */
#define HOST_MAX_MESSAGE 1480

struct station {
    struct ip_addr ip;
    uint16_t vlan; /* 0: answers on any, and speaks first without a tag */
};

struct neighbour {
    struct station station;
    _Atomic uint64_t mac; /* 0 until it is known; by whichever thread hears it */
};

/* Zero is a host that never speaks. */
struct host {
    struct mac mac;
    struct station *addresses;
    size_t address_count;
    struct station *groups;
    size_t group_count;
    struct neighbour **neighbours;
    size_t neighbour_count;
};

/* Where a host's frames go. One that cannot be sent is forgotten: all these protocols repeat. */
struct mouth {
    void (*send)(void *context, struct str frame);
    void *context;
};

void host_add_address(struct host *host, struct arena *arena, struct station address);
void host_add_group(struct host *host, struct arena *arena, struct station group);
void host_add_neighbour(struct host *host, struct arena *arena, struct station station);

/* Our address for talking to that station: of its family, and :: or 0.0.0.0 if there is none. */
struct ip_addr host_address_for(const struct host *host, struct station peer);

const struct neighbour *host_find_neighbour(const struct host *host, struct station station);

/* False while the address is not known. */
bool neighbour_mac(const struct neighbour *neighbour, struct mac *mac);

/* Answers a packet from an Ethernet frame, and learns from it, if it is the host's business. */
void host_hear(const struct host *host, const struct frame *frame, const struct packet *packet,
               struct mouth mouth);

/* Tells the link our addresses and our groups. */
void host_announce(const struct host *host, struct mouth mouth);

/* Asks a neighbour for its MAC address. */
void host_solicit(const struct host *host, const struct neighbour *neighbour, struct mouth mouth);

/* For the parts of the host. */

static inline bool station_on_vlan(struct station station, uint16_t vlan)
{
    return !station.vlan || station.vlan == vlan;
}

/* Sends an ICMP, ICMPv6 or IGMP message. */
void host_send(struct mouth mouth, const struct route *route, uint8_t protocol, struct str message);
