/* The operators behind ReadFromUdp and WriteToUdp. */
#pragma once

#include "dataplane/runtime/op.h"

const struct op_class *udp_source_class(const UdpSource *plan);
const struct op_class *udp_sink_class(const UdpSink *plan);
