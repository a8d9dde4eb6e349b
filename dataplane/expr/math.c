/* Python's `math`. */
#include <math.h>

#include "dataplane/expr/builtins.h"

enum function {
    SQRT,
    EXP,
    LOG,
    LOG2,
    LOG10,
    SIN,
    COS,
    TAN,
    ASIN,
    ACOS,
    ATAN,
    TANH,
    FABS,
    DEGREES,
    RADIANS,
    POW,
    ATAN2,
    HYPOT,
    FMOD,
    COPYSIGN,
    ISNAN,
    ISINF,
    ISFINITE,
    FLOOR,
    CEIL,
    TRUNC,
};

static double (*const unary[])(double) = {
    [SQRT] = sqrt, [EXP] = exp,   [LOG2] = log2,   [LOG10] = log10, [SIN] = sin,
    [COS] = cos,   [TAN] = tan,   [ASIN] = asin,   [ACOS] = acos,   [ATAN] = atan,
    [TANH] = tanh, [FABS] = fabs, [FLOOR] = floor, [CEIL] = ceil,   [TRUNC] = trunc,
};

static double (*const binary[])(double, double) = {
    [POW] = pow, [ATAN2] = atan2, [HYPOT] = hypot, [FMOD] = fmod, [COPYSIGN] = copysign,
};

/* Python infers the error from the result: a NaN or an infinity that no argument explains. */
static struct value checked(struct call *call, double result, double a, double b)
{
    enum function function = (enum function)call->kernel->variant;
    bool infinite = isinf(result) && isfinite(a) && isfinite(b) && function != HYPOT;
    if (infinite && (function == EXP || (function == POW && a != 0)))
        return call_fail(call, "math range error");
    if (infinite || (isnan(result) && !isnan(a) && !isnan(b)))
        return call_fail(call, "math domain error");
    return float_value(result);
}

static struct value of_one(struct call *call, const struct value *args)
{
    double x = args[0].real;
    return checked(call, unary[call->kernel->variant](x), x, 0);
}

static struct value of_two(struct call *call, const struct value *args)
{
    double a = args[0].real, b = args[1].real;
    return checked(call, binary[call->kernel->variant](a, b), a, b);
}

static struct value logarithm(struct call *call, const struct value *args)
{
    struct value result = checked(call, log(args[0].real), args[0].real, 0);
    if (call->arg_count == 1)
        return result;
    struct value base = checked(call, log(args[1].real), args[1].real, 0);
    if (result.kind == VALUE_NONE || base.kind == VALUE_NONE)
        return NONE;
    return base.real != 0 ? float_value(result.real / base.real)
                          : call_fail(call, "float division by zero");
}

static struct value angle(struct call *call, const struct value *args)
{
    return float_value(args[0].real * (call->kernel->variant == DEGREES ? 180 / M_PI : M_PI / 180));
}

static struct value classify(struct call *call, const struct value *args)
{
    enum function function = (enum function)call->kernel->variant;
    double x = args[0].real;
    return bool_value(function == ISNAN ? isnan(x) : function == ISINF ? isinf(x) : isfinite(x));
}

static struct value to_whole(struct call *call, const struct value *args)
{
    return builtin_int_of_number(call, args[0], unary[call->kernel->variant]);
}

/* None is left for the kernel that takes the result to refuse. */
static struct value to_real(struct call *call, const struct value *args)
{
    return args[0].kind == VALUE_NONE ? NONE : builtin_float_of_number(call, args[0]);
}

const struct kernel math_kernels[] = {
    {"math.sqrt", .row = of_one, .variant = SQRT},
    {"math.exp", .row = of_one, .variant = EXP},
    {"math.log", .row = logarithm, .variant = LOG},
    {"math.log2", .row = of_one, .variant = LOG2},
    {"math.log10", .row = of_one, .variant = LOG10},
    {"math.sin", .row = of_one, .variant = SIN},
    {"math.cos", .row = of_one, .variant = COS},
    {"math.tan", .row = of_one, .variant = TAN},
    {"math.asin", .row = of_one, .variant = ASIN},
    {"math.acos", .row = of_one, .variant = ACOS},
    {"math.atan", .row = of_one, .variant = ATAN},
    {"math.tanh", .row = of_one, .variant = TANH},
    {"math.fabs", .row = of_one, .variant = FABS},
    {"math.degrees", .row = angle, .variant = DEGREES},
    {"math.radians", .row = angle, .variant = RADIANS},
    {"math.pow", .row = of_two, .variant = POW},
    {"math.atan2", .row = of_two, .variant = ATAN2},
    {"math.hypot", .row = of_two, .variant = HYPOT},
    {"math.fmod", .row = of_two, .variant = FMOD},
    {"math.copysign", .row = of_two, .variant = COPYSIGN},
    {"math.isnan", .row = classify, .variant = ISNAN},
    {"math.isinf", .row = classify, .variant = ISINF},
    {"math.isfinite", .row = classify, .variant = ISFINITE},
    {"math.floor", .row = to_whole, .variant = FLOOR},
    {"math.ceil", .row = to_whole, .variant = CEIL},
    {"math.trunc", .row = to_whole, .variant = TRUNC},
    {"number_to_float", .row = to_real},
    {0},
};
