/* The parts of the built-in functions that other kernels share. */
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

/* As value_compare(), for the operator '<' or '>'. ORDER_INCOMPARABLE has failed the row. */
enum order builtin_order(struct call *call, char symbol, struct value a, struct value b);

/* The indexes that sort every `stride`th value, keeping equal ones in order. NULL fails the row. */
const uint32_t *builtin_sort(struct call *call, const struct value *keys, size_t count,
                             size_t stride, bool reversed);
