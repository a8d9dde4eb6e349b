/* The conversions of numbers that other kernels share. */
#pragma once

#include "dataplane/expr/kernel.h"

/* These fail the row, and give None, where Python raises. `whole` is trunc, floor and so on. */
struct value builtin_int_of_number(struct call *call, struct value number, double (*whole)(double));
struct value builtin_float_of_number(struct call *call, struct value number);

/*
 * Rounds the exact value, which for 2.675 is a little less than it looks, to `digits` decimals:
 * the result is `*whole` / `*scale`. False if floats cannot hold those two exactly.
 */
bool builtin_round_scaled(double value, int64_t digits, double *whole, double *scale);
