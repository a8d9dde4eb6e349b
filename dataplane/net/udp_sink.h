/* What the ways of sending have in common. */
#pragma once

#include "dataplane/net/framing.h"
#include "dataplane/runtime/op.h"

extern const struct op_class capture_sink_op;
extern const struct op_class device_sink_op;
extern const struct op_class socket_sink_op;

/* Takes as many of the payloads as there is room for, in order, and returns how many. */
typedef size_t udp_send(struct op *op, const struct str *payloads, size_t count);

/* A sink's `process`. It fails the rows that are too large, and counts the others. */
enum process_result udp_sink_process(struct op *op, const struct batch *batch, uint64_t *cursor,
                                     struct ip_addr destination, udp_send *send);

/* For a sink that writes its own frames. With no MAC in the plan, a unicast goes to everyone. */
struct framer udp_sink_framer(const UdpSink *plan);
