/* The conversions that other kernels share. Each fails the row, and gives None, as Python raises.
 */
#pragma once

#include "dataplane/expr/kernel.h"

/* `whole` rounds a float: trunc, floor and so on. */
struct value builtin_int_of_number(struct call *call, struct value number, double (*whole)(double));
struct value builtin_float_of_number(struct call *call, struct value number);
