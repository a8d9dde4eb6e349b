/* The fast path: a sound, whole datagram in plain IPv4 and Ethernet. All else is intake_frame(). */
#include "dataplane/net/intake.h"

#include "dataplane/net/checksum.h"

struct PACKED plain_frame {
    struct ethernet_header ethernet;
    struct ipv4_header ip;
    struct udp_header udp;
    char payload[];
};

/* A selector, as masks for headers in network order. */
struct pattern {
    uint32_t address;
    uint32_t address_mask;
    uint16_t port;
    uint16_t vlan;
    uint16_t vlan_mask;
};

static struct pattern pattern_of(const struct selector *selector)
{
    struct pattern pattern = {
        .port = htons(selector->port),
        .vlan = selector->vlan,
        .vlan_mask = selector->vlan ? VLAN_ID_MASK : 0,
    };
    if (!ip_is_any(selector->address)) {
        /* No address is 1 under an empty mask, so a source for IPv6 matches nothing here. */
        pattern.address = ip_is_v4(selector->address) ? selector->address.words[3] : 1;
        pattern.address_mask = ip_is_v4(selector->address) ? UINT32_MAX : 0;
    }
    return pattern;
}

static ALWAYS_INLINE bool is_plain(const struct frame *frame, struct pattern pattern)
{
    const struct plain_frame *plain = (const void *)frame->bytes;
    size_t length = ntohs(plain->udp.length);
    if (frame->link != LINK_ETHERNET || plain->ethernet.type != htons(ETHERTYPE_IP) ||
        plain->ip.version_and_words != IPV4_NO_OPTIONS || plain->ip.protocol != IPPROTO_UDP ||
        plain->ip.fragment & htons(IPV4_MORE_FRAGMENTS | IPV4_OFFSET_MASK) ||
        plain->udp.destination_port != pattern.port ||
        (plain->ip.destination & pattern.address_mask) != pattern.address ||
        (frame->stripped_vlan & pattern.vlan_mask) != pattern.vlan || length < sizeof plain->udp ||
        sizeof plain->ip + length != ntohs(plain->ip.length) ||
        offsetof(struct plain_frame, udp) + length > frame->length)
        return false;

    /* The addresses lie just before the UDP header, so one run holds most of the pseudo-header. */
    const char *addresses = frame->bytes + offsetof(struct plain_frame, ip.source);
    return frame->skip_checksum || !plain->udp.checksum ||
           checksum_holds(checksum_of(addresses, 8 + length) + htons(IPPROTO_UDP) +
                          plain->udp.length);
}

uint64_t ISA_NAME(intake_frames)(struct intake *intake, const struct frame *frames, size_t count)
{
    ASSERT(count <= INTAKE_BURST && intake->count + count <= INTAKE_FRAMES);
    struct pattern pattern = pattern_of(&intake->selector);
    struct datagram *out = intake->datagrams + intake->count;
    uint64_t others = 0;

    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = &frames[i];
        if (UNLIKELY(!is_plain(frame, pattern))) {
            others |= 1ULL << i;
            intake->count = (size_t)(out - intake->datagrams);
            intake_frame(intake, frame);
            out = intake->datagrams + intake->count;
            continue;
        }
        struct plain_frame *plain = (void *)frame->bytes;
        *out++ = (struct datagram){
            .payload = plain->payload,
            .length = ntohs(plain->udp.length) - (uint32_t)sizeof plain->udp,
            .sender_port = ntohs(plain->udp.source_port),
            .vlan = frame->stripped_vlan,
            .sender = ip_from_v4(plain->ip.source),
            .destination = ip_from_v4(plain->ip.destination),
            .time_us = frame->time_us,
            .number = frame->number,
        };
    }
    intake->count = (size_t)(out - intake->datagrams);
    return others;
}
