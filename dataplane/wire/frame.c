#include "dataplane/wire/frame.h"

#define MAX_VLAN_TAGS 2

/* Takes a header off the front of the payload. NULL if it is not all there. */
static const void *pull(struct packet *packet, size_t size)
{
    if (size > packet->length)
        return NULL;
    const char *header = packet->payload;
    packet->payload += size;
    packet->length -= (uint32_t)size;
    return header;
}

static void expect_length(struct packet *packet, uint32_t length)
{
    packet->length = MIN(packet->length, length);
    packet->missing = length - packet->length;
}

static bool is_vlan_tag(uint16_t ether_type)
{
    return ether_type == ETHERTYPE_VLAN || ether_type == ETHERTYPE_QINQ ||
           ether_type == ETHERTYPE_OLD_QINQ;
}

static bool parse_link(enum link_type link, struct packet *packet)
{
    static const struct {
        uint8_t size;
        int8_t type_at; /* -1: only the IP version tells */
    } layouts[] = {
        [LINK_ETHERNET] = {14, 12},  [LINK_LOOPBACK] = {4, -1},  [LINK_RAW_IP] = {0, -1},
        [LINK_COOKED_V1] = {16, 14}, [LINK_COOKED_V2] = {20, 0},
    };
    const char *header = pull(packet, layouts[link].size);
    if (!header)
        return false;
    if (layouts[link].type_at >= 0)
        packet->ether_type = load_be16(header + layouts[link].type_at);
    else
        packet->ether_type = (uint8_t)packet->payload[0] >> 4 == 6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP;

    for (size_t i = 0; i < MAX_VLAN_TAGS && is_vlan_tag(packet->ether_type); i++) {
        const struct vlan_header *vlan = pull(packet, sizeof *vlan);
        if (!vlan)
            return false;
        if (!packet->vlan)
            packet->vlan = ntohs(vlan->tag) & VLAN_ID_MASK;
        packet->ether_type = ntohs(vlan->type);
    }
    return true;
}

/* The header's own checksum is not verified: UDP's covers every field that a row can show. */
static bool parse_ipv4(struct packet *packet)
{
    const struct ipv4_header *ip = pull(packet, sizeof *ip);
    if (!ip || ip->version_and_words >> 4 != 4)
        return false;
    uint32_t size = (ip->version_and_words & 15) * 4U;
    if (size < sizeof *ip || size > ntohs(ip->length) || !pull(packet, size - sizeof *ip))
        return false;
    expect_length(packet, ntohs(ip->length) - size);
    packet->protocol = ip->protocol;
    packet->ttl = ip->ttl;
    packet->source = ip_from_v4(ip->source);
    packet->destination = ip_from_v4(ip->destination);
    packet->more_fragments = ntohs(ip->fragment) & IPV4_MORE_FRAGMENTS;
    packet->fragment_offset = (ntohs(ip->fragment) & IPV4_OFFSET_MASK) * 8U;
    packet->fragment_id = ip->id;
    return true;
}

static bool parse_ipv6(struct packet *packet)
{
    const struct ipv6_header *ip = pull(packet, sizeof *ip);
    if (!ip || ntohl(ip->version_and_flow) >> 28 != 6)
        return false;
    expect_length(packet, ntohs(ip->payload_length));
    packet->protocol = ip->protocol;
    packet->ttl = ip->ttl;
    packet->source = ip->source;
    packet->destination = ip->destination;
    return packet_skip_extensions(packet);
}

bool packet_skip_extensions(struct packet *packet)
{
    while (!packet_is_fragment(packet)) {
        const uint8_t *header = (const uint8_t *)packet->payload;
        size_t size;
        switch (packet->protocol) {
        case IPPROTO_HOPOPTS:
        case IPPROTO_ROUTING:
        case IPPROTO_DSTOPTS:
            size = (header[1] + 1UL) * 8;
            break;
        case IPPROTO_AH:
            size = (header[1] + 2UL) * 4;
            break;
        case IPPROTO_FRAGMENT: {
            const struct ipv6_fragment_header *fragment = (const void *)header;
            packet->more_fragments = ntohs(fragment->fragment) & IPV6_MORE_FRAGMENTS;
            packet->fragment_offset = ntohs(fragment->fragment) & IPV6_OFFSET_MASK;
            packet->fragment_id = fragment->id;
            size = sizeof *fragment;
            break;
        }
        default:
            return true;
        }
        if (!pull(packet, size))
            return false;
        packet->protocol = header[0];
    }
    return true;
}

bool frame_parse(const struct frame *frame, struct packet *packet)
{
    *packet = (struct packet){
        .vlan = frame->stripped_vlan,
        .payload = frame->bytes,
        .length = frame->length,
    };
    if (!parse_link(frame->link, packet))
        return false;
    switch (packet->ether_type) {
    case ETHERTYPE_IP:
        return parse_ipv4(packet);
    case ETHERTYPE_IPV6:
        return parse_ipv6(packet);
    default:
        return packet->ether_type == ETHERTYPE_ARP;
    }
}
