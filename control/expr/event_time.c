/* Event time, which in the usual case of `integer / 1000` needs no floats. */
#include <math.h>

#include "control/expr/check.h"
#include "dataplane/base/clock.h"

#define NO_TIMESTAMP "the timestamp is None"

/* Of `1000`, `1e3`, `10**3` and `1000 * 1000`; NaN for anything else. */
static double constant_of(const Expr *expr)
{
    if (expr_is_literal(expr, KIND__INT))
        return (double)expr->integer;
    if (expr_is_literal(expr, KIND__FLOAT))
        return expr->real;
    if (expr_calls(expr, "int_to_float"))
        return constant_of(expr->args[0]);
    if (!expr_calls(expr, "*") && !expr_calls(expr, "**"))
        return NAN;
    double a = constant_of(expr->args[0]), b = constant_of(expr->args[1]);
    return expr_calls(expr, "*") || isnan(a * b) ? a * b : pow(a, b);
}

static bool is_tick_rate(double per_second)
{
    return per_second >= 1 && per_second <= 0x1p53 && per_second == floor(per_second) &&
           (fmod(US_PER_SECOND, per_second) == 0 || fmod(per_second, US_PER_SECOND) == 0);
}

/* Not through expr_reject_none(): even a column of None must give integers. */
static Expr *to_time(struct arena *arena, const char *kernel, Expr *const *args, size_t count)
{
    Expr *call = expr_call(arena, kernel, type_new(arena, KIND__INT), args, count);
    ARENA_PUSH(arena, call->if_none, call->n_if_none, NO_TIMESTAMP);
    return call;
}

Expr *expr_event_time(struct arena *arena, Expr *expr, struct error *error)
{
    Expr *ticks = expr;
    double per_second = 1;
    if (expr_calls(expr, "/")) {
        ticks = expr_calls(expr->args[0], "int_to_float") ? expr->args[0]->args[0] : expr->args[0];
        per_second = constant_of(expr->args[1]);
    }
    if (expr_kind(ticks) == KIND__INT && is_tick_rate(per_second))
        return to_time(arena, "event_time_of_ticks",
                       ARGS(ticks, expr_int(arena, (int64_t)per_second)));
    if (may_be(expr, KIND__FLOAT) || may_be(expr, KIND__STRING) ||
        expr->type->logical == LOGICAL__DATETIME || expr->type->logical == LOGICAL__DATE)
        return to_time(arena, "event_time", ARGS(expr));
    error_set(error,
              "a timestamp is seconds since 1970, a datetime or ISO 8601 text, but this is %s.",
              type_describe(arena, expr->type));
    return NULL;
}
