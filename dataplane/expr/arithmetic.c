#include "dataplane/expr/arithmetic.h"

#include <math.h>

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* Rounds once. The quotient has over 63 bits, and its last says whether anything was left over. */
static double divide_exactly(int64_t a, int64_t b)
{
    int shift = 64 + __builtin_clzll(magnitude(a) | 1);
    unsigned __int128 scaled = (unsigned __int128)magnitude(a) << shift;
    unsigned __int128 quotient = scaled / magnitude(b) | (scaled % magnitude(b) != 0);
    double size = ldexp((double)quotient, -shift);
    return (a < 0) != (b < 0) ? -size : size;
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result)
{
    for (*result = 1; exponent; exponent >>= 1) {
        if ((exponent & 1) && __builtin_mul_overflow(*result, base, result))
            return true;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return true;
    }
    return false;
}

static struct value float_power(struct call *call, double a, double b)
{
    bool finite = isfinite(a) && isfinite(b);
    if (finite && a == 0 && b < 0)
        return call_fail(call, "0.0 cannot be raised to a negative power");
    if (finite && a < 0 && b != floor(b))
        return call_fail(call, "a negative number to a fractional power is not a real number");
    double result = pow(a, b);
    if (finite && isinf(result))
        return call_fail(call, "(34, 'Numerical result out of range')");
    return float_value(result);
}

static struct value on_ints(struct call *call, enum operation operation, int64_t a, int64_t b)
{
    int64_t result = 0;
    bool overflow = false;
    switch (operation) {
    case OP_ADD:
        overflow = __builtin_add_overflow(a, b, &result);
        break;
    case OP_SUBTRACT:
        overflow = __builtin_sub_overflow(a, b, &result);
        break;
    case OP_MULTIPLY:
        overflow = __builtin_mul_overflow(a, b, &result);
        break;
    case OP_DIVIDE:
        return b ? float_value(divide_exactly(a, b)) : call_fail(call, "division by zero");
    case OP_FLOOR_DIVIDE:
        if (!b)
            return call_fail(call, "integer division or modulo by zero");
        overflow = a == INT64_MIN && b == -1;
        result = overflow ? 0 : a / b - (a % b && (a ^ b) < 0);
        break;
    case OP_MODULO:
        if (!b)
            return call_fail(call, "integer modulo by zero");
        result = b == -1 ? 0 : a % b;
        result += result && (result ^ b) < 0 ? b : 0;
        break;
    case OP_POWER:
        if (b < 0 && call->expr->type->kind == KIND__INT && a)
            return call_fail(call, "an integer to a negative power is a float, but this result is "
                                   "an integer; use float() on the base");
        if (b < 0)
            return float_power(call, (double)a, (double)b);
        overflow = power_overflows(a, b, &result);
        break;
    case OP_AND:
        return int_value(a & b);
    case OP_OR:
        return int_value(a | b);
    case OP_XOR:
        return int_value(a ^ b);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
        if (b < 0)
            return call_fail(call, "negative shift count");
        if (operation == OP_SHIFT_RIGHT)
            return int_value(a >> MIN(b, 63));
        overflow = a && (b > 63 || __builtin_mul_overflow(a, 1ULL << b, &result));
    }
    return overflow ? call_fail(call, INT_OVERFLOW_MESSAGE) : int_value(result);
}

static double float_modulo(double a, double b)
{
    double remainder = fmod(a, b);
    if (remainder == 0)
        return copysign(0, b);
    return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

/* The quotient that goes with float_modulo(), which floor(a / b) is not: 1 // 0.1 is 9. */
static double float_floor_divide(double a, double b)
{
    double remainder = fmod(a, b);
    double quotient = (a - remainder) / b - (remainder != 0 && (remainder < 0) != (b < 0));
    if (quotient == 0)
        return copysign(0, a / b);
    return floor(quotient) + (quotient - floor(quotient) > 0.5);
}

static struct value on_floats(struct call *call, enum operation operation, double a, double b)
{
    switch (operation) {
    case OP_ADD:
        return float_value(a + b);
    case OP_SUBTRACT:
        return float_value(a - b);
    case OP_MULTIPLY:
        return float_value(a * b);
    case OP_DIVIDE:
        return b != 0 ? float_value(a / b) : call_fail(call, "float division by zero");
    case OP_FLOOR_DIVIDE:
        return b != 0 ? float_value(float_floor_divide(a, b))
                      : call_fail(call, "float floor division by zero");
    case OP_MODULO:
        return b != 0 ? float_value(float_modulo(a, b)) : call_fail(call, "float modulo");
    default:
        return float_power(call, a, b);
    }
}

static struct value fail_big(struct call *call, struct value big)
{
    return call_fail(call, "%s does not fit in a 64-bit integer", call_quote(call, big));
}

struct value arithmetic_binary(struct call *call, const struct value *args)
{
    enum operation operation = (enum operation)call->kernel->variant;
    struct value a = args[0], b = args[1];
    bool has_float = a.kind == VALUE_FLOAT || b.kind == VALUE_FLOAT;
    if (!value_is_number(a) || !value_is_number(b) || (has_float && operation >= OP_AND))
        return call_fail(call, "unsupported operand type(s) for %s: '%s' and '%s'",
                         call->kernel->name, value_type_name(a), value_type_name(b));
    if (operation == OP_MODULO && a.kind == VALUE_BIG_INT && value_is_int(b))
        return b.integer ? int_value(value_big_remainder(a, b.integer))
                         : on_ints(call, operation, 0, 0);
    for (size_t i = 0; i < 2; i++)
        if (args[i].kind == VALUE_BIG_INT && (!has_float || isinf(value_as_float(args[i]))))
            return fail_big(call, args[i]);
    if (has_float)
        return on_floats(call, operation, value_as_float(a), value_as_float(b));
    struct value result = on_ints(call, operation, a.integer, b.integer);
    if (a.kind == VALUE_BOOL && b.kind == VALUE_BOOL && operation >= OP_AND && operation <= OP_XOR)
        result.kind = VALUE_BOOL;
    return result;
}

struct value arithmetic_unary(struct call *call, const struct value *args)
{
    int sign = call->kernel->variant;
    struct value a = args[0];
    if (a.kind == VALUE_BIG_INT)
        return fail_big(call, a);
    if (a.kind == VALUE_FLOAT && sign != '~')
        return float_value(sign == '-' ? -a.real : sign == '+' ? a.real : fabs(a.real));
    if (!value_is_int(a))
        return call_fail(call, "bad operand type for %s: '%s'",
                         sign == 'a' ? "abs()" : call->kernel->name, value_type_name(a));
    if (sign == '-' || (sign == 'a' && a.integer < 0))
        return on_ints(call, OP_SUBTRACT, 0, a.integer);
    return int_value(sign == '~' ? ~a.integer : a.integer);
}
