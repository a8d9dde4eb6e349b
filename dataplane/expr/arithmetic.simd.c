/*
 * Arithmetic on columns. Each loop computes the ordinary case without a branch, and only notes
 * whether any row was not ordinary: an overflow, a zero divisor. Then the batch is done again row
 * by row, by arithmetic.c, which alone knows the errors.
 */
#include "dataplane/expr/arithmetic.h"

#include <math.h>

#include "dataplane/expr/divisor.h"

/* Sets the top bit of `*trouble` for a row that is not ordinary. */
static ALWAYS_INLINE int64_t int_step(enum operation operation, int64_t a, int64_t b,
                                      int64_t *trouble)
{
    int64_t result;
    switch (operation) {
    case OP_ADD:
        result = (int64_t)((uint64_t)a + (uint64_t)b);
        *trouble |= (a ^ result) & (b ^ result);
        return result;
    case OP_SUBTRACT:
        result = (int64_t)((uint64_t)a - (uint64_t)b);
        *trouble |= (a ^ b) & (a ^ result);
        return result;
    case OP_MULTIPLY:
        *trouble |= -(int64_t)__builtin_mul_overflow(a, b, &result);
        return result;
    case OP_FLOOR_DIVIDE:
    case OP_MODULO:
        *trouble |= -(int64_t)(b <= 0);
        b = MAX(b, 1);
        result = a % b;
        return operation == OP_MODULO ? result + (b & result >> 63) : a / b + (result >> 63);
    case OP_AND:
        return a & b;
    case OP_OR:
        return a | b;
    case OP_XOR:
        return a ^ b;
    case OP_SHIFT_LEFT:
        result = (int64_t)((uint64_t)a << (b & 63));
        *trouble |= -(int64_t)((result >> (b & 63) != a) | ((uint64_t)b > 63));
        return result;
    case OP_SHIFT_RIGHT:
        *trouble |= -(int64_t)((uint64_t)b > 63);
        return a >> (b & 63);
    default:
        *trouble = -1;
        return 0;
    }
}

static ALWAYS_INLINE double float_step(enum operation operation, double a, double b,
                                       int64_t *trouble)
{
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        *trouble |= -(int64_t)(b == 0);
        return a / b;
    default:
        *trouble = -1;
        return 0;
    }
}

/* Rows that do not take this branch are often the very ones it guards against: `a / b if b ...`. */
static ALWAYS_INLINE bool loop(const struct call *call, enum operation operation, Kind operands,
                               const uint8_t *active, void *restrict out)
{
    struct vec a = call->args[0], b = call->args[1];
    int64_t *ints = out, any = 0;
    double *floats = out;
    for (size_t row = 0, count = call->frame->count; row < count; row++) {
        int64_t trouble = 0;
        if (operands == KIND__FLOAT)
            floats[row] = float_step(operation, a.floats[row], b.floats[row], &trouble);
        else if (operation == OP_DIVIDE)
            floats[row] = float_step(operation, (double)a.ints[row], (double)b.ints[row], &trouble);
        else
            ints[row] = int_step(operation, a.ints[row], b.ints[row], &trouble);
        any |= active ? trouble & -(int64_t)active[row] : trouble;
    }
    return any >= 0;
}

static ALWAYS_INLINE struct vec binary(struct call *call, enum operation operation)
{
    const struct frame *frame = call->frame;
    Kind kind = call_kind(call, 0);
    if (kind != call_kind(call, 1) || !type_is_number(call->args[0].type))
        return call_each_row(call);
    if (operation == OP_DIVIDE && kind == KIND__INT &&
        !(floats_hold(call->args[0].ints, frame->count) &&
          floats_hold(call->args[1].ints, frame->count)))
        return call_each_row(call);

    struct vec result = call_result(call);
    bool divides = operation >= OP_DIVIDE && operation <= OP_MODULO;
    const uint8_t *active = divides ? frame->active : NULL;
    bool ordinary = kind == KIND__INT ? loop(call, operation, KIND__INT, active, result.data)
                                      : loop(call, operation, KIND__FLOAT, active, result.data);
    return LIKELY(ordinary) ? result : call_each_row(call);
}

static void *prepare_divisor(const struct call *call, struct arena *arena)
{
    const struct value *constant = call->constants[1];
    if (call->expr->type->kind != KIND__INT || !constant || constant->kind != VALUE_INT ||
        constant->integer < 2)
        return NULL;
    struct divisor divisor = divisor_of(constant->integer);
    return arena_copy(arena, &divisor, sizeof divisor);
}

static ALWAYS_INLINE struct vec int_division(struct call *call, enum operation operation)
{
    if (!call->prepared)
        return binary(call, operation);
    struct divisor divisor = *(const struct divisor *)call->prepared;
    struct vec result = call_result(call);
    int64_t *restrict out = result.ints;
    const int64_t *in = call->args[0].ints;
    for (size_t row = 0, count = call->frame->count; row < count; row++)
        out[row] = operation == OP_MODULO ? divisor_remainder(divisor, in[row])
                                          : divisor_quotient(divisor, in[row]);
    return result;
}

/* One copy of the loops for each operation. */
static struct vec binary_column(struct call *call)
{
    switch (call->kernel->variant) {
    case OP_ADD:
        return binary(call, OP_ADD);
    case OP_SUBTRACT:
        return binary(call, OP_SUBTRACT);
    case OP_MULTIPLY:
        return binary(call, OP_MULTIPLY);
    case OP_DIVIDE:
        return binary(call, OP_DIVIDE);
    case OP_FLOOR_DIVIDE:
        return int_division(call, OP_FLOOR_DIVIDE);
    case OP_MODULO:
        return int_division(call, OP_MODULO);
    case OP_AND:
        return binary(call, OP_AND);
    case OP_OR:
        return binary(call, OP_OR);
    case OP_XOR:
        return binary(call, OP_XOR);
    case OP_SHIFT_LEFT:
        return binary(call, OP_SHIFT_LEFT);
    default:
        return binary(call, OP_SHIFT_RIGHT);
    }
}

/* `-a` and abs(a). */
static struct vec change_sign(struct call *call)
{
    struct vec in = call->args[0], result = call_result(call);
    size_t count = call->frame->count;
    bool always = call->kernel->variant == '-';
    int64_t trouble = in.type->kind == KIND__JSON ? -1 : 0;
    if (in.type->kind == KIND__FLOAT)
        for (size_t row = 0; row < count; row++)
            result.floats[row] = always ? -in.floats[row] : fabs(in.floats[row]);
    if (in.type->kind == KIND__INT)
        for (size_t row = 0; row < count; row++) {
            int64_t negated = int_step(OP_SUBTRACT, 0, in.ints[row], &trouble);
            result.ints[row] = always ? negated : MAX(negated, in.ints[row]);
        }
    return LIKELY(trouble >= 0) ? result : call_each_row(call);
}

const struct kernel ISA_NAME(arithmetic_kernels)[] = {
    {"+", binary_column, arithmetic_binary, .variant = OP_ADD},
    {"-", binary_column, arithmetic_binary, .variant = OP_SUBTRACT},
    {"*", binary_column, arithmetic_binary, .variant = OP_MULTIPLY},
    {"/", binary_column, arithmetic_binary, .variant = OP_DIVIDE},
    {"//", binary_column, arithmetic_binary, OP_FLOOR_DIVIDE, .prepare = prepare_divisor},
    {"%", binary_column, arithmetic_binary, OP_MODULO, .prepare = prepare_divisor},
    {"**", .row = arithmetic_binary, .variant = OP_POWER},
    {"&", binary_column, arithmetic_binary, .variant = OP_AND},
    {"|", binary_column, arithmetic_binary, .variant = OP_OR},
    {"^", binary_column, arithmetic_binary, .variant = OP_XOR},
    {"<<", binary_column, arithmetic_binary, .variant = OP_SHIFT_LEFT},
    {">>", binary_column, arithmetic_binary, .variant = OP_SHIFT_RIGHT},
    {"unary -", change_sign, arithmetic_unary, .variant = '-'},
    {"unary +", .row = arithmetic_unary, .variant = '+'},
    {"unary ~", .row = arithmetic_unary, .variant = '~'},
    {"abs", change_sign, arithmetic_unary, .variant = 'a'},
    {0},
};
