/* Python's operators on one pair of numbers. */
#pragma once

#include "dataplane/expr/kernel.h"

enum operation {
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_FLOOR_DIVIDE,
    OP_MODULO,
    OP_POWER,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
};

/* The `row` of the binary operators' kernels, whose variant is the operation. */
struct value arithmetic_binary(struct call *call, const struct value *args);

/* The same for `-a`, `+a`, `~a` and abs(a), whose variant is the sign, or 'a'. */
struct value arithmetic_unary(struct call *call, const struct value *args);
