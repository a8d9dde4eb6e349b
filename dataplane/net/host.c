#include "dataplane/net/host.h"

#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "dataplane/net/checksum.h"
#include "dataplane/net/membership.h"

#define DEFAULT_TTL 64
#define DISCOVERY_TTL 255 /* shows that a message has passed no router */
#define ADVERTISEMENT_SOLICITED 0x40
#define ADVERTISEMENT_OVERRIDES 0x20
#define FRAME_ROOM (LINK_HEADER_MAX + sizeof(struct ipv6_header) + 8 + HOST_MAX_MESSAGE + PADDING)

struct PACKED arp_message {
    uint16_t hardware;
    uint16_t protocol;
    uint8_t hardware_size;
    uint8_t protocol_size;
    uint16_t operation;
    struct mac sender_mac;
    uint32_t sender;
    struct mac target_mac;
    uint32_t target;
};

/* A solicitation or an advertisement, with the one option that we send. */
struct PACKED discovery_message {
    uint8_t type;
    uint8_t code;
    uint16_t checksum;
    uint8_t flags;
    uint8_t reserved[3];
    struct ip_addr target;
    uint8_t option;
    uint8_t option_size; /* counts 8 bytes */
    struct mac mac;
};

static const struct ip_addr all_nodes = {.bytes = {0xff, 0x02, [15] = 1}};

static struct ip_addr solicited_node_group(struct ip_addr ip)
{
    return (struct ip_addr){
        .bytes = {0xff, 0x02, [11] = 1, 0xff, ip.bytes[13], ip.bytes[14], ip.bytes[15]}};
}

static bool station_equal(struct station a, struct station b)
{
    return a.vlan == b.vlan && ip_equal(a.ip, b.ip);
}

static void add_station(struct arena *arena, struct station **list, size_t *count,
                        struct station station)
{
    for (size_t i = 0; i < *count; i++)
        if (station_equal((*list)[i], station))
            return;
    ARENA_PUSH(arena, *list, *count, station);
}

void host_add_address(struct host *host, struct arena *arena, struct station address)
{
    add_station(arena, &host->addresses, &host->address_count, address);
    if (!ip_is_v4(address.ip))
        host_add_group(host, arena,
                       (struct station){solicited_node_group(address.ip), address.vlan});
}

void host_add_group(struct host *host, struct arena *arena, struct station group)
{
    add_station(arena, &host->groups, &host->group_count, group);
}

void host_add_neighbour(struct host *host, struct arena *arena, struct station station)
{
    if (host_find_neighbour(host, station))
        return;
    struct neighbour *neighbour = ARENA_NEW(arena, struct neighbour);
    neighbour->station = station;
    ARENA_PUSH(arena, host->neighbours, host->neighbour_count, neighbour);
}

struct ip_addr host_address_for(const struct host *host, struct station peer)
{
    for (size_t i = 0; i < host->address_count; i++) {
        struct station own = host->addresses[i];
        if (station_on_vlan(own, peer.vlan) && ip_is_v4(own.ip) == ip_is_v4(peer.ip))
            return own.ip;
    }
    return ip_any_like(peer.ip);
}

const struct neighbour *host_find_neighbour(const struct host *host, struct station station)
{
    for (size_t i = 0; i < host->neighbour_count; i++)
        if (station_equal(host->neighbours[i]->station, station))
            return host->neighbours[i];
    return NULL;
}

bool neighbour_mac(const struct neighbour *neighbour, struct mac *mac)
{
    uint64_t known = atomic_load_explicit(&neighbour->mac, memory_order_relaxed);
    memcpy(mac, &known, sizeof *mac);
    return known != 0;
}

static void learn(const struct host *host, struct station station, struct mac mac)
{
    struct neighbour *neighbour = (struct neighbour *)host_find_neighbour(host, station);
    uint64_t known = UINT64_MAX;
    memcpy(&known, &mac, sizeof mac);
    if (neighbour)
        atomic_store_explicit(&neighbour->mac, known, memory_order_relaxed);
}

static bool owns(const struct host *host, struct ip_addr ip, uint16_t vlan)
{
    for (size_t i = 0; i < host->address_count; i++)
        if (ip_equal(host->addresses[i].ip, ip) && station_on_vlan(host->addresses[i], vlan))
            return true;
    return false;
}

void host_send(struct mouth mouth, const struct route *route, uint8_t protocol, struct str message)
{
    char frame[FRAME_ROOM];
    mouth.send(mouth.context, framing_control(frame, route, protocol, message));
}

static struct route route_to(const struct host *host, struct ip_addr source, struct station peer,
                             struct mac mac)
{
    return (struct route){
        .source_mac = host->mac,
        .destination_mac = mac,
        .vlan = peer.vlan,
        .ttl = DEFAULT_TTL,
        .source = source,
        .destination = peer.ip,
    };
}

static void send_arp(struct mouth mouth, struct route route, uint16_t operation)
{
    struct arp_message message = {
        .hardware = htons(ARPHRD_ETHER),
        .protocol = htons(ETHERTYPE_IP),
        .hardware_size = sizeof(struct mac),
        .protocol_size = sizeof(uint32_t),
        .operation = htons(operation),
        .sender_mac = route.source_mac,
        .sender = route.source.words[3],
        .target_mac = operation == ARPOP_REPLY ? route.destination_mac : (struct mac){{0}},
        .target = route.destination.words[3],
    };
    char frame[ETH_ZLEN] = {0};
    memcpy(framing_put_link(frame, &route, ETHERTYPE_ARP), &message, sizeof message);
    mouth.send(mouth.context, (struct str){frame, sizeof frame});
}

static void send_discovery(struct mouth mouth, struct route route, uint8_t type, uint8_t flags,
                           struct ip_addr target)
{
    struct discovery_message message = {
        .type = type,
        .flags = flags,
        .target = target,
        .option = type == ND_NEIGHBOR_SOLICIT ? ND_OPT_SOURCE_LINKADDR : ND_OPT_TARGET_LINKADDR,
        .option_size = 1,
        .mac = route.source_mac,
    };
    route.ttl = DISCOVERY_TTL;
    host_send(mouth, &route, IPPROTO_ICMPV6, (struct str){(char *)&message, sizeof message});
}

/* Tells everyone, unasked. */
static void advertise(const struct host *host, struct station own, struct mouth mouth)
{
    struct station everyone = {all_nodes, own.vlan};
    if (ip_is_v4(own.ip))
        send_arp(mouth, route_to(host, own.ip, own, MAC_BROADCAST), ARPOP_REQUEST);
    else
        send_discovery(mouth, route_to(host, own.ip, everyone, mac_of_group(all_nodes)),
                       ND_NEIGHBOR_ADVERT, ADVERTISEMENT_OVERRIDES, own.ip);
}

void host_announce(const struct host *host, struct mouth mouth)
{
    for (size_t i = 0; i < host->address_count; i++)
        advertise(host, host->addresses[i], mouth);
    membership_report(host, MEMBERSHIP_JOIN, mouth);
}

void host_solicit(const struct host *host, const struct neighbour *neighbour, struct mouth mouth)
{
    struct station peer = neighbour->station;
    struct ip_addr own = host_address_for(host, peer);
    struct station group = {solicited_node_group(peer.ip), peer.vlan};
    if (ip_is_v4(peer.ip))
        send_arp(mouth, route_to(host, own, peer, MAC_BROADCAST), ARPOP_REQUEST);
    else
        send_discovery(mouth, route_to(host, own, group, mac_of_group(group.ip)),
                       ND_NEIGHBOR_SOLICIT, 0, peer.ip);
}

static void hear_arp(const struct host *host, const struct packet *packet, struct mouth mouth)
{
    const struct arp_message *arp = (const void *)packet->payload;
    if (packet->length < sizeof *arp || arp->hardware != htons(ARPHRD_ETHER) ||
        arp->protocol != htons(ETHERTYPE_IP))
        return;
    struct station sender = {ip_from_v4(arp->sender), packet->vlan};
    struct ip_addr target = ip_from_v4(arp->target);
    learn(host, sender, arp->sender_mac);
    if (arp->operation == htons(ARPOP_REQUEST) && owns(host, target, packet->vlan) &&
        !ip_equal(sender.ip, target))
        send_arp(mouth, route_to(host, target, sender, arp->sender_mac), ARPOP_REPLY);
}

static void hear_discovery(const struct host *host, const struct packet *packet,
                           struct mac sender_mac, struct mouth mouth)
{
    const struct discovery_message *message = (const void *)packet->payload;
    if (packet->length < offsetof(struct discovery_message, option) || packet->ttl != DISCOVERY_TTL)
        return;
    struct station sender = {packet->source, packet->vlan};
    struct station target = {message->target, packet->vlan};
    if (message->type == ND_NEIGHBOR_ADVERT) {
        bool told = packet->length >= sizeof *message && message->option == ND_OPT_TARGET_LINKADDR;
        learn(host, target, told ? message->mac : sender_mac);
    } else if (!owns(host, target.ip, target.vlan)) {
        return;
    } else if (ip_is_any(sender.ip)) {
        /* Someone is checking that our address is free. */
        advertise(host, target, mouth);
    } else {
        send_discovery(mouth, route_to(host, target.ip, sender, sender_mac), ND_NEIGHBOR_ADVERT,
                       ADVERTISEMENT_SOLICITED | ADVERTISEMENT_OVERRIDES, target.ip);
    }
}

static void hear_echo(const struct host *host, const struct packet *packet, struct mac sender_mac,
                      struct mouth mouth)
{
    char reply[HOST_MAX_MESSAGE];
    if (packet->length > sizeof reply || !ip_is_unicast(packet->source) ||
        !owns(host, packet->destination, packet->vlan))
        return;
    memcpy(reply, packet->payload, packet->length);
    reply[0] = (char)(packet->protocol == IPPROTO_ICMP ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY);
    struct route route = route_to(host, packet->destination,
                                  (struct station){packet->source, packet->vlan}, sender_mac);
    host_send(mouth, &route, packet->protocol, (struct str){reply, packet->length});
}

static bool is_sound_control_message(const struct packet *packet)
{
    bool v6 = packet->ether_type == ETHERTYPE_IPV6;
    uint8_t protocol = packet->protocol;
    if (v6 ? protocol != IPPROTO_ICMPV6 : protocol != IPPROTO_ICMP && protocol != IPPROTO_IGMP)
        return false;
    if (packet->length < 8 || packet->missing || packet_is_fragment(packet))
        return false;
    uint64_t pseudo =
        checksum_of_pseudo_header(packet->source, packet->destination, protocol, packet->length);
    return checksum_holds(checksum_of(packet->payload, packet->length) + (v6 ? pseudo : 0));
}

void host_hear(const struct host *host, const struct frame *frame, const struct packet *packet,
               struct mouth mouth)
{
    if (packet->ether_type == ETHERTYPE_ARP) {
        hear_arp(host, packet, mouth);
        return;
    }
    if (!is_sound_control_message(packet))
        return;

    struct mac sender_mac = ((const struct ethernet_header *)frame->bytes)->source;
    switch (packet->protocol << 8 | (uint8_t)packet->payload[0]) {
    case IPPROTO_ICMP << 8 | ICMP_ECHO:
    case IPPROTO_ICMPV6 << 8 | ICMP6_ECHO_REQUEST:
        hear_echo(host, packet, sender_mac, mouth);
        break;
    case IPPROTO_ICMPV6 << 8 | ND_NEIGHBOR_SOLICIT:
    case IPPROTO_ICMPV6 << 8 | ND_NEIGHBOR_ADVERT:
        hear_discovery(host, packet, sender_mac, mouth);
        break;
    case IPPROTO_IGMP << 8 | IGMP_QUERY:
    case IPPROTO_ICMPV6 << 8 | MLD_LISTENER_QUERY:
        membership_answer(host, packet, mouth);
        break;
    default:
        break;
    }
}
