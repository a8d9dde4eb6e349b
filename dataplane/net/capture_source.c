/* Reading the datagrams of a capture. */
#include <inttypes.h>

#include "dataplane/net/udp_source.h"
#include "dataplane/wire/capture.h"

#define PORT_COUNT 65536
#define PORTS_SHOWN 5

struct capture_source {
    struct udp_source source;
    struct capture *capture;
};

/* Takes the busiest port out of the census and describes it. False if there is none left. */
static bool list_busiest_port(uint64_t *census, struct buffer *list)
{
    size_t busiest = 0;
    for (size_t port = 0; port < PORT_COUNT; port++)
        if (census[port] > census[busiest])
            busiest = port;
    if (!census[busiest])
        return false;
    buffer_printf(list, "%s %" PRIu64 " for port %zu", list->len ? "," : "", census[busiest],
                  busiest);
    census[busiest] = 0;
    return true;
}

static void explain_silence(struct udp_source *source)
{
    const UdpSource *plan = source->op.plan->udp_source;
    struct buffer list = {0};
    for (size_t i = 0; i < PORTS_SHOWN && list_busiest_port(source->intake.port_census, &list); i++)
        continue;
    op_notice(&source->op, "%s holds no datagram for port %u%s%s%s; it has%s",
              plan->attachment->name, plan->port, *plan->address ? " of " : "", plan->address,
              plan->attachment->vlan ? " on that VLAN" : "",
              list.len ? list.data : " no UDP at all");
    buffer_free(&list);
}

static enum poll_result receive(struct udp_source *source)
{
    struct frame frames[INTAKE_FRAMES];
    size_t count;
    struct error error;
    error.message[0] = '\0';
    if (!capture_read(((struct capture_source *)source)->capture, frames, INTAKE_FRAMES, &count,
                      &error)) {
        op_fail(&source->op, "%s", error.message);
        return POLL_IDLE;
    }
    if (!count) {
        intake_expire(&source->intake, INT64_MAX);
        if (!source->intake.count && !counter_read(&source->op.counters->datagrams))
            explain_silence(source);
        return POLL_DONE;
    }
    for (size_t at = 0; at < count; at += INTAKE_BURST)
        intake_frames(&source->intake, frames + at, MIN(count - at, INTAKE_BURST));
    source->time_us = frames[count - 1].time_us;
    return POLL_BUSY;
}

static bool capture_source_open(struct op *op, struct error *error)
{
    static const struct receiver receiver = {.receive = receive};
    struct capture_source *self = (struct capture_source *)op;
    if (!op_is_sole_reader(op))
        return true;
    udp_source_start(&self->source, &receiver);
    self->source.intake.port_census = must_zalloc(PORT_COUNT * sizeof(uint64_t));
    self->capture = capture_open(op->plan->udp_source->attachment->name, error);
    return self->capture != NULL;
}

static void capture_source_close(struct op *op)
{
    struct capture_source *self = (struct capture_source *)op;
    if (self->capture)
        capture_close(self->capture);
    free(self->source.intake.port_census);
    udp_source_close(op);
}

const struct op_class capture_source_op = {
    .size = sizeof(struct capture_source),
    .open = capture_source_open,
    .close = capture_source_close,
    .poll = udp_source_poll,
};
