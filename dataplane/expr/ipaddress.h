/* What values in general need of an IP_ADDRESS or an IP_NETWORK. */
#pragma once

#include "dataplane/expr/value.h"

void address_put_repr(struct buffer *out, struct value value);
enum order address_compare(struct value a, struct value b);
