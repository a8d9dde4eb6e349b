#include "dataplane/net/intake.h"

#include "dataplane/net/checksum.h"

static bool wants_address(const struct selector *selector, const struct packet *packet)
{
    if (selector->vlan && selector->vlan != packet->vlan)
        return false;
    if (ip_is_any(selector->address))
        return !ip_is_v4(selector->address) || ip_is_v4(packet->destination);
    return ip_equal(selector->address, packet->destination);
}

/* -1 if the packet does not show it. */
static int destination_port(const struct packet *packet)
{
    const struct udp_header *udp = (const void *)packet->payload;
    return packet->length >= offsetof(struct udp_header, length) ? ntohs(udp->destination_port)
                                                                 : -1;
}

bool selector_may_want(const struct selector *selector, const struct packet *packet)
{
    if (!wants_address(selector, packet))
        return false;
    /* Even a first fragment for another port, or the rest would look like a loss of ours. */
    if (packet_is_fragment(packet))
        return packet->protocol == IPPROTO_UDP || packet->protocol == IPPROTO_DSTOPTS;
    int port = destination_port(packet);
    return packet->protocol == IPPROTO_UDP &&
           (port == selector->port || (port < 0 && packet->missing));
}

PRINTF_LIKE(3)
static const struct fault *fault_new(struct intake *intake, Reason reason, const char *format, ...)
{
    struct fault *fault = ARENA_NEW(&intake->arena, struct fault);
    va_list args;
    va_start(args, format);
    *fault = (struct fault){reason, arena_vprintf(&intake->arena, format, args)};
    va_end(args);
    return fault;
}

static bool checksum_is_sound(const struct packet *packet, const struct udp_header *udp)
{
    size_t length = ntohs(udp->length);
    uint64_t pseudo =
        checksum_of_pseudo_header(packet->source, packet->destination, IPPROTO_UDP, length);
    /* A kernel leaves just this much for a NIC to finish, and a virtual link has no NIC. */
    bool offloaded = udp->checksum == checksum_fold(pseudo);
    return !udp->checksum || offloaded || checksum_holds(pseudo + checksum_of(udp, length));
}

static const struct fault *find_fault(struct intake *intake, const struct packet *packet,
                                      bool skip_checksum)
{
    const struct udp_header *udp = (const void *)packet->payload;
    uint32_t room = packet->length + packet->missing;
    uint32_t length = packet->length < sizeof *udp ? room : ntohs(udp->length);
    if (length < sizeof *udp || length > room)
        return fault_new(intake, REASON__CORRUPT,
                         "the UDP length, %u, does not fit its packet of %u bytes", length, room);
    if (length > packet->length)
        return fault_new(intake, REASON__TRUNCATED,
                         "the datagram was truncated: its last %u bytes were not captured",
                         length - packet->length);
    if (!skip_checksum && !checksum_is_sound(packet, udp))
        return fault_new(intake, REASON__CORRUPT, "the UDP checksum is wrong");
    return NULL;
}

/* Appends a datagram that is all of the packet's payload. */
static struct datagram *append(struct intake *intake, const struct packet *packet, int64_t time_us,
                               uint64_t number)
{
    ASSERT(intake->count < LENGTH_OF(intake->datagrams));
    struct datagram *datagram = &intake->datagrams[intake->count++];
    *datagram = (struct datagram){
        .payload = packet->payload,
        .length = packet->length,
        .vlan = packet->vlan,
        .sender = packet->source,
        .destination = packet->destination,
        .time_us = time_us,
        .number = number,
    };
    return datagram;
}

static void strip_udp_header(struct datagram *datagram)
{
    const struct udp_header *udp = (const void *)datagram->payload;
    uint32_t size = MIN(datagram->length, sizeof *udp);
    uint32_t length = datagram->fault ? datagram->length : ntohs(udp->length);
    datagram->sender_port = size >= sizeof udp->source_port ? ntohs(udp->source_port) : 0;
    datagram->payload += size;
    datagram->length = length - size;
}

static bool choose(struct intake *intake, const struct packet *packet)
{
    if (selector_may_want(&intake->selector, packet))
        return true;
    if (intake->port_census && packet->protocol == IPPROTO_UDP && !packet->fragment_offset &&
        destination_port(packet) >= 0)
        intake->port_census[destination_port(packet)]++;
    return false;
}

static void take_assembled(struct intake *intake, struct assembled *assembled, bool skip_checksum)
{
    struct packet *packet = &assembled->packet;
    if (!assembled->has_start) {
        append(intake, packet, assembled->time_us, assembled->number)->fault =
            fault_new(intake, REASON__TRUNCATED,
                      "the datagram's first fragment is missing, so it may have been for another "
                      "port");
        return;
    }
    if (!packet_skip_extensions(packet) || packet_is_fragment(packet) || !choose(intake, packet))
        return;
    struct datagram *datagram = append(intake, packet, assembled->time_us, assembled->number);
    datagram->fault = assembled->whole
                          ? find_fault(intake, packet, skip_checksum)
                          : fault_new(intake, REASON__TRUNCATED,
                                      "a fragment of the datagram is missing or was cut short");
    strip_udp_header(datagram);
}

void intake_frame(struct intake *intake, const struct frame *frame)
{
    struct packet packet;
    if (!frame_parse(frame, &packet) || !choose(intake, &packet))
        return;
    if (packet_is_fragment(&packet)) {
        /* What vouches for a live frame's checksum has seen only that fragment. */
        bool captured = frame->number != 0;
        struct assembled assembled;
        if (reassembly_add(&intake->reassembly, &packet, frame, &intake->arena, &assembled))
            take_assembled(intake, &assembled, captured);
        return;
    }
    struct datagram *datagram = append(intake, &packet, frame->time_us, frame->number);
    datagram->fault = find_fault(intake, &packet, frame->skip_checksum);
    strip_udp_header(datagram);
}

void intake_expire(struct intake *intake, int64_t now_us)
{
    struct assembled assembled;
    while (reassembly_expire(&intake->reassembly, now_us, &intake->arena, &assembled))
        take_assembled(intake, &assembled, true);
}

void intake_reset(struct intake *intake)
{
    intake->count = 0;
    if (intake->arena.chunk)
        arena_rewind(&intake->arena, (struct arena_mark){0});
}

void intake_free(struct intake *intake)
{
    reassembly_free(&intake->reassembly);
    arena_free(&intake->arena);
}
