/* The operator that receives lines over TCP. */
#pragma once

#include "dataplane/runtime/op.h"

extern const struct op_class tcp_source_op;
