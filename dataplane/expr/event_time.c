/* Seconds or ISO 8601 text to event time. A row that fails gets 0. */
#include <math.h>

#include "dataplane/data/timestamp.h"
#include "dataplane/expr/divisor.h"
#include "dataplane/expr/moment.h"

static const int64_t last_second = TIMESTAMP_LAST / US_PER_SECOND;
static const int64_t first_second = TIMESTAMP_FIRST / US_PER_SECOND;

static bool is_timestamp(int64_t time_us)
{
    return (uint64_t)time_us - (uint64_t)TIMESTAMP_FIRST <= TIMESTAMP_LAST - TIMESTAMP_FIRST;
}

COLD static int64_t fail_range(struct call *call, struct value seconds)
{
    static const struct {
        const char *name;
        int64_t per_second;
    } units[] = {
        {"milliseconds", 1000}, {"microseconds", US_PER_SECOND}, {"nanoseconds", NS_PER_SECOND}};
    const char *quoted = call_quote(call, seconds);
    for (size_t i = 0; i < LENGTH_OF(units); i++)
        if (fabs(value_as_float(seconds)) / (double)units[i].per_second <= last_second)
            call_fail(call,
                      "the timestamp %s is outside the years 1 to 9999. Check its units: it looks "
                      "like %s, but timestamps are in seconds; divide by %ld",
                      quoted, units[i].name, units[i].per_second);
    call_fail(call,
              "the timestamp %s is outside the years 1 to 9999. Check its units: timestamps "
              "are in seconds",
              quoted);
    return 0;
}

/* Apart from the whole seconds, the fraction keeps its precision when it is scaled. */
static ALWAYS_INLINE int64_t float_to_us(double seconds)
{
    if (UNLIKELY(!(seconds >= first_second && seconds < last_second + 1)))
        return TIME_MAX;
    int64_t whole = (int64_t)seconds;
    return whole * US_PER_SECOND + llrint((seconds - (double)whole) * US_PER_SECOND);
}

/* Beam's global window has such bounds. They are whole milliseconds, which a float only nears. */
COLD static int64_t distant_to_us(struct call *call, double seconds)
{
    long double time_us = roundl((long double)seconds * 1000) * 1000;
    if (fabsl(time_us) < 0x1p63L)
        return (int64_t)time_us;
    call_fail(call, INT_OVERFLOW_MESSAGE);
    return 0;
}

/* The kernel's variant says whether a number may lie outside the years 1 to 9999. */
static int64_t value_to_us(struct call *call, struct value value)
{
    int64_t time_us;
    if (value_is_number(value) && value.kind != VALUE_BOOL) {
        time_us = float_to_us(value_as_float(value));
        if (is_timestamp(time_us))
            return time_us;
        return call->kernel->variant ? distant_to_us(call, value_as_float(value))
                                     : fail_range(call, value);
    }
    if (value.kind == VALUE_LOGICAL) {
        struct moment moment = moment_of(value);
        time_us = moment_utc_us(&moment);
        return is_timestamp(time_us) ? time_us
                                     : fail_range(call, int_value(time_us / US_PER_SECOND));
    }
    if (value.kind == VALUE_STR && timestamp_parse(value.text, &time_us))
        return time_us;
    call_fail(call,
              "%s is not a timestamp: use seconds since 1970, or ISO 8601 text such as "
              "2024-01-31T12:00:00Z",
              call_quote(call, value));
    return 0;
}

static struct vec from_seconds(struct call *call)
{
    struct vec in = call->args[0], result = call_result(call);
    size_t count = call->frame->count;
    bool ordinary = in.type->kind == KIND__FLOAT;
    for (size_t row = 0; ordinary && row < count; row++) {
        result.ints[row] = float_to_us(in.floats[row]);
        ordinary = is_timestamp(result.ints[row]);
    }
    for (size_t row = 0; !ordinary && row < count; row++)
        result.ints[row] =
            call_visit(call, row) ? value_to_us(call, value_at(call->frame->arena, &in, row)) : 0;
    return result;
}

/* How to get microseconds from a count of ticks. */
struct tick {
    int64_t us;            /* in one tick; 0 if a tick is shorter than that */
    struct divisor per_us; /* in which case this is set */
    int64_t first;         /* the counts that are timestamps */
    int64_t last;
};

static void *prepare_tick(const struct call *call, struct arena *arena)
{
    int64_t per_second = call->constants[1]->integer;
    struct tick *tick = ARENA_NEW(arena, struct tick);
    tick->us = US_PER_SECOND / per_second;
    if (tick->us) {
        tick->first = TIMESTAMP_FIRST / tick->us;
        tick->last = TIMESTAMP_LAST / tick->us;
    } else {
        tick->per_us = divisor_of(per_second / US_PER_SECOND);
    }
    return tick;
}

/* To the nearest, and a tie to the even one. */
static ALWAYS_INLINE int64_t divide_rounding(struct divisor divisor, int64_t dividend)
{
    int64_t quotient = divisor_quotient(divisor, dividend);
    int64_t remainder = divisor_remainder(divisor, dividend);
    return quotient + (remainder + (quotient & 1) > divisor.value - remainder);
}

/* Integer ticks, and the constant number of them in a second: a divisor or a multiple of 10^6. */
static struct vec from_ticks(struct call *call)
{
    struct tick tick = *(const struct tick *)call->prepared;
    struct vec result = call_result(call);
    const int64_t *ticks = call->args[0].ints;
    int64_t *restrict out = result.ints;
    size_t count = call->frame->count;
    uint64_t outside = 0; /* in the top bit */
    if (tick.us)
        for (size_t row = 0; row < count; row++) {
            uint64_t value = (uint64_t)ticks[row];
            out[row] = (int64_t)(value * (uint64_t)tick.us);
            outside |= (value - (uint64_t)tick.first) | ((uint64_t)tick.last - value);
        }
    else
        for (size_t row = 0; row < count; row++) {
            out[row] = divide_rounding(tick.per_us, ticks[row]);
            outside |= (uint64_t)!is_timestamp(out[row]) << 63;
        }

    for (size_t row = 0; UNLIKELY(outside >> 63) && row < count; row++) {
        if (tick.us ? ticks[row] >= tick.first && ticks[row] <= tick.last : is_timestamp(out[row]))
            continue;
        out[row] = 0;
        if (call_visit(call, row))
            fail_range(call, int_value(ticks[row] / call->constants[1]->integer));
    }
    return result;
}

const struct kernel event_time_kernels[] = {
    {"event_time", .column = from_seconds},
    {"micros", .column = from_seconds, .variant = true},
    {"event_time_of_ticks", .column = from_ticks, .prepare = prepare_tick},
    {0},
};
