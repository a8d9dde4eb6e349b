/* Receiving through an ordinary UDP socket. */
#include <errno.h>
#include <linux/sock_diag.h>
#include <unistd.h>

#include "dataplane/net/sockets.h"
#include "dataplane/net/udp_source.h"

#define SLOT_COUNT 64

struct slot {
    union socket_address sender;
    struct iovec vector;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
    char payload[IP_MAX_LENGTH + PADDING]; /* only the pages that get used take up memory */
};

struct socket_source {
    struct udp_source source;
    int fd;
    uint32_t drops_counted;
    struct slot *slots;
    struct mmsghdr messages[SLOT_COUNT];
};

static void prepare_slot(struct socket_source *self, size_t index)
{
    struct slot *slot = &self->slots[index];
    slot->vector = (struct iovec){slot->payload, IP_MAX_LENGTH};
    self->messages[index].msg_hdr = (struct msghdr){
        .msg_name = &slot->sender,
        .msg_namelen = sizeof slot->sender,
        .msg_iov = &slot->vector,
        .msg_iovlen = 1,
        .msg_control = slot->control,
        .msg_controllen = sizeof slot->control,
    };
}

static struct ip_addr destination_of(const struct msghdr *message, struct ip_addr bound)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (!control)
        return bound;
    const unsigned char *data = CMSG_DATA(control);
    if (control->cmsg_level == IPPROTO_IP)
        return ip_from_v4(load_u32(data + offsetof(struct in_pktinfo, ipi_addr)));
    struct ip_addr ip;
    memcpy(&ip, data + offsetof(struct in6_pktinfo, ipi6_addr), sizeof ip);
    return ip;
}

static enum poll_result receive(struct udp_source *source)
{
    struct socket_source *self = (struct socket_source *)source;
    struct intake *intake = &source->intake;
    int count = recvmmsg(self->fd, self->messages, SLOT_COUNT, 0, NULL);
    if (count < 0) {
        if (errno != EAGAIN)
            op_fail(&source->op, "cannot read the socket: %m");
        return POLL_IDLE;
    }
    for (size_t i = 0; i < (size_t)count; i++) {
        struct slot *slot = &self->slots[i];
        intake->datagrams[intake->count++] = (struct datagram){
            .payload = slot->payload,
            .length = self->messages[i].msg_len,
            .sender_port = ntohs(slot->sender.v4.sin_port),
            .sender = socket_address_ip(&slot->sender),
            .destination = destination_of(&self->messages[i].msg_hdr, intake->selector.address),
        };
        prepare_slot(self, i);
    }
    return POLL_BUSY;
}

static void stop(struct udp_source *source)
{
    if (!socket_turn_away(((struct socket_source *)source)->fd))
        op_fail(&source->op, "cannot stop receiving: %m");
}

/* SO_RXQ_OVFL would miss the drops that follow the last datagram. */
static void count_drops(struct udp_source *source)
{
    struct socket_source *self = (struct socket_source *)source;
    uint32_t info[SK_MEMINFO_VARS];
    socklen_t size = sizeof info;
    if (getsockopt(self->fd, SOL_SOCKET, SO_MEMINFO, info, &size) != 0)
        return;
    counter_add(&source->op.counters->drops[DROP_SOCKET_FULL],
                info[SK_MEMINFO_DROPS] - self->drops_counted);
    self->drops_counted = info[SK_MEMINFO_DROPS];
}

static bool listen_on(int fd, const UdpSource *plan, struct error *error)
{
    struct ip_addr address = ip_of(plan->address);
    bool v4 = ip_is_v4(address);
    bool group = ip_is_multicast(address);
    unsigned interface;
    socket_enlarge_buffer(fd);
    if (ip_is_any(address))
        socket_set(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_PKTINFO : IPV6_RECVPKTINFO, 1);
    if (group) {
        /* Other programs may listen too; what they join on other interfaces is not for us. */
        socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        socket_set(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_MULTICAST_ALL : IPV6_MULTICAST_ALL,
                   0);
    }
    return interface_find(plan->join_on, &interface, error) &&
           socket_bind(fd, address, (uint16_t)plan->port, interface, error) &&
           (!group || socket_join(fd, address, interface, error));
}

static bool socket_source_open(struct op *op, struct error *error)
{
    static const struct receiver receiver = {receive, stop, count_drops};
    struct socket_source *self = (struct socket_source *)op;
    self->fd = -1;
    if (!op_is_sole_reader(op))
        return true;

    udp_source_start(&self->source, &receiver);
    self->fd = socket_open(self->source.intake.selector.address, SOCK_DGRAM, error);
    if (self->fd < 0 || !listen_on(self->fd, op->plan->udp_source, error))
        return false;
    self->slots = must_alloc(SLOT_COUNT * sizeof *self->slots);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        prepare_slot(self, i);
    op->wait_fd = self->fd;
    udp_source_announce(&self->source);
    return true;
}

static void socket_source_close(struct op *op)
{
    struct socket_source *self = (struct socket_source *)op;
    if (self->fd >= 0)
        close(self->fd);
    free(self->slots);
    udp_source_close(op);
}

const struct op_class socket_source_op = {
    .size = sizeof(struct socket_source),
    .open = socket_source_open,
    .close = socket_source_close,
    .poll = udp_source_poll,
};
