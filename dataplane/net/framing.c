#include "dataplane/net/framing.h"

#include <stdatomic.h>

#include "dataplane/net/checksum.h"

/* What a packet's IP headers say beyond its route. */
struct contents {
    uint8_t protocol;
    size_t length;
    uint32_t id;
    size_t offset;
    bool more_fragments;
};

struct mac mac_of_group(struct ip_addr ip)
{
    const uint8_t *low = ip.bytes + 12;
    if (!ip_is_multicast(ip))
        return MAC_BROADCAST;
    if (ip_is_v4(ip))
        return (struct mac){{0x01, 0x00, 0x5e, low[1] & 0x7f, low[2], low[3]}};
    return (struct mac){{0x33, 0x33, low[0], low[1], low[2], low[3]}};
}

char *framing_put_link(char *out, const struct route *route, uint16_t ether_type)
{
    struct ethernet_header ethernet = {route->destination_mac, route->source_mac,
                                       htons(route->vlan ? ETHERTYPE_VLAN : ether_type)};
    struct vlan_header vlan = {htons(route->vlan), htons(ether_type)};
    out = mempcpy(out, &ethernet, sizeof ethernet);
    return route->vlan ? mempcpy(out, &vlan, sizeof vlan) : out;
}

static char *put_ipv4(char *out, const struct route *route, struct contents contents)
{
    static const uint8_t alert[] = {0x94, 4, 0, 0};
    size_t size = sizeof(struct ipv4_header) + (route->router_alert ? sizeof alert : 0);
    struct ipv4_header ip = {
        .version_and_words = (uint8_t)(4 << 4 | size / 4),
        .length = htons((uint16_t)(size + contents.length)),
        .id = htons((uint16_t)contents.id),
        .fragment = htons((uint16_t)(contents.offset / 8) |
                          (contents.more_fragments ? IPV4_MORE_FRAGMENTS : 0)),
        .ttl = route->ttl,
        .protocol = contents.protocol,
        .source = route->source.words[3],
        .destination = route->destination.words[3],
    };
    uint64_t sum = route->router_alert ? load_u32(alert) : 0;
    for (size_t at = 0; at < sizeof ip; at += 4)
        sum += load_u32((const char *)&ip + at);
    ip.checksum = checksum_finish(sum);
    out = mempcpy(out, &ip, sizeof ip);
    return route->router_alert ? mempcpy(out, alert, sizeof alert) : out;
}

static char *put_ipv6(char *out, const struct route *route, struct contents contents)
{
    const uint8_t alert[] = {contents.protocol, 0, 5, 2, 0, 0, 1, 0};
    struct ipv6_fragment_header fragment = {
        .protocol = contents.protocol,
        .fragment = htons((uint16_t)contents.offset | contents.more_fragments),
        .id = htonl(contents.id),
    };
    const void *extension = NULL;
    uint8_t protocol = contents.protocol;
    if (route->router_alert) {
        extension = alert;
        protocol = IPPROTO_HOPOPTS;
    } else if (fragment.fragment) {
        extension = &fragment;
        protocol = IPPROTO_FRAGMENT;
    }
    struct ipv6_header ip = {
        .version_and_flow = htonl(6U << 28),
        .payload_length = htons((uint16_t)(contents.length + (extension ? 8 : 0))),
        .protocol = protocol,
        .ttl = route->ttl,
        .source = route->source,
        .destination = route->destination,
    };
    out = mempcpy(out, &ip, sizeof ip);
    return extension ? mempcpy(out, extension, 8) : out;
}

static char *put_headers(char *out, const struct route *route, struct contents contents)
{
    if (ip_is_v4(route->destination))
        return put_ipv4(framing_put_link(out, route, ETHERTYPE_IP), route, contents);
    return put_ipv6(framing_put_link(out, route, ETHERTYPE_IPV6), route, contents);
}

struct str framing_control(char *out, const struct route *route, uint8_t protocol,
                           struct str message)
{
    char *body =
        put_headers(out, route, (struct contents){.protocol = protocol, .length = message.len});
    char *checksum_field = (char *)memcpy(body, message.ptr, message.len) + 2;
    memset(checksum_field, 0, sizeof(uint16_t));
    uint64_t sum = checksum_of(body, message.len);
    if (protocol == IPPROTO_ICMPV6)
        sum += checksum_of_pseudo_header(route->source, route->destination, protocol, message.len);
    uint16_t checksum = checksum_finish(sum);
    memcpy(checksum_field, &checksum, sizeof checksum);
    return str_between(out, body + message.len);
}

/* The most that one frame holds of the present datagram. */
static size_t frame_capacity(const struct framer *framer)
{
    bool v4 = ip_is_v4(framer->route.destination);
    size_t room = framer->mtu - (v4 ? sizeof(struct ipv4_header) : sizeof(struct ipv6_header));
    if (framer->total <= room)
        return room;
    return (room - (v4 ? 0 : sizeof(struct ipv6_fragment_header))) & ~7UL;
}

void framer_start(struct framer *framer, struct str payload)
{
    /* Workers send between the same addresses, and their fragments must not be mixed up. */
    static _Atomic uint32_t last_fragmented_id;

    framer->payload = payload;
    framer->offset = 0;
    framer->total = sizeof framer->udp + payload.len;
    if (framer->total > frame_capacity(framer))
        framer->id = atomic_fetch_add_explicit(&last_fragmented_id, 1, memory_order_relaxed);
    else
        framer->id++;

    struct udp_header udp = {htons(framer->source_port), htons(framer->destination_port),
                             htons((uint16_t)framer->total), 0};
    udp.checksum =
        checksum_finish(checksum_of_pseudo_header(framer->route.source, framer->route.destination,
                                                  IPPROTO_UDP, framer->total) +
                        udp.source_port + udp.destination_port + udp.length +
                        checksum_of(payload.ptr, payload.len));
    /* Zero would mean that there is none. */
    if (!udp.checksum)
        udp.checksum = UINT16_MAX;
    framer->udp = udp;
}

size_t framer_next(struct framer *framer, char *out)
{
    size_t left = framer->total - framer->offset;
    size_t capacity = frame_capacity(framer);
    struct contents contents = {
        .protocol = IPPROTO_UDP,
        .length = MIN(left, capacity),
        .id = framer->id,
        .offset = framer->offset,
        .more_fragments = left > capacity,
    };
    char *end = put_headers(out, &framer->route, contents);
    size_t from = framer->offset;
    framer->offset += contents.length;
    if (from == 0) {
        end = mempcpy(end, &framer->udp, sizeof framer->udp);
        from = sizeof framer->udp;
    }
    struct str part = {framer->payload.ptr + (from - sizeof framer->udp), framer->offset - from};
    return (size_t)(str_copy_padded(end, part) - out);
}
