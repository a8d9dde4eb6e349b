/* Comparing and printing LOGICAL values, each as its module says. */
#pragma once

#include "dataplane/expr/value.h"

enum order logical_compare(struct value a, struct value b);
void logical_put_repr(struct buffer *out, struct value value);
void logical_put_str(struct buffer *out, struct value value);
