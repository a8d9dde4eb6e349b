/* Python's `datetime`: making its values, taking them apart, and their arithmetic. */
#include <math.h>

#include "dataplane/expr/builtins.h"
#include "dataplane/expr/moment.h"

#define ORDINAL_OF_1970 719163

static int64_t offset_of(const struct value *zone)
{
    return zone ? zone->integer : NAIVE;
}

/* datetime() and date(), and for variant 1 replace(), whose first argument has the defaults. */
static struct value from_parts(struct call *call, const struct value *args)
{
    size_t first = (size_t)call->kernel->variant;
    struct moment moment = first ? moment_of(args[0]) : (struct moment){.offset_us = NAIVE};
    for (enum part part = 0; part < PART_COUNT; part++)
        if (call_optional(call, args, first + part))
            moment.parts[part] = args[first + part].integer;
    if (call->arg_count > first + PART_COUNT)
        moment.offset_us = offset_of(call_optional(call, args, first + PART_COUNT));
    return moment_result(call, &moment);
}

static struct value in_zone(struct call *call, int64_t utc_us, int64_t offset_us)
{
    struct moment moment = moment_at(utc_us + (offset_us == NAIVE ? 0 : offset_us), offset_us);
    return moment_result(call, &moment);
}

static struct value from_event_time(struct call *call, const struct value *args)
{
    return in_zone(call, args[0].integer, offset_of(call_optional(call, args, 1)));
}

static struct value as_timezone(struct call *call, const struct value *args)
{
    struct moment moment = moment_of(args[0]);
    const struct value *zone = call_optional(call, args, 1);
    return in_zone(call, moment_utc_us(&moment), zone ? zone->integer : 0);
}

static struct value sortable(struct call *call, const struct value *args)
{
    int64_t offset_us = args[0].kind == VALUE_NONE ? NAIVE : moment_of(args[0]).offset_us;
    return offset_us == NAIVE || !offset_us ? value_as_stored(args[0]) : as_timezone(call, args);
}

enum reading {
    READ_WEEKDAY = PART_COUNT,
    READ_ISO_WEEKDAY,
    READ_ORDINAL,
    READ_OFFSET,
    READ_TIMESTAMP,
};

/* With one rounding, which a count past 2^53 would not get from a division of doubles. */
static struct value seconds_of(int64_t us)
{
    return float_value(floats_hold(&us, 1) ? (double)us / US_PER_SECOND
                                           : (double)((__float128)us / US_PER_SECOND));
}

/* The variant is an `enum part` or an `enum reading`. */
static struct value read_moment(struct call *call, const struct value *args)
{
    struct moment moment = moment_of(args[0]);
    switch (call->kernel->variant) {
    case READ_WEEKDAY:
        return int_value(moment_weekday(&moment));
    case READ_ISO_WEEKDAY:
        return int_value(moment_weekday(&moment) + 1);
    case READ_ORDINAL:
        return int_value(moment_days(&moment) + ORDINAL_OF_1970);
    case READ_OFFSET:
        return moment.offset_us == NAIVE ? NONE : int_value(moment.offset_us);
    case READ_TIMESTAMP:
        return seconds_of(moment_utc_us(&moment));
    default:
        return int_value(moment.parts[call->kernel->variant]);
    }
}

/* A moment and a timedelta, in either order. The variant is the sign. A date ignores hours. */
static struct value shift(struct call *call, const struct value *args)
{
    bool swapped = args[0].logical == LOGICAL__TIMEDELTA;
    struct moment moment = moment_of(args[swapped]);
    int64_t by_us = args[!swapped].integer;
    if (by_us < TIME_MIN || by_us > TIME_MAX)
        return call_fail(call, "date value out of range");
    if (args[swapped].logical == LOGICAL__DATE)
        by_us -= floor_mod(by_us, US_PER_DAY);
    moment = moment_at(moment_local_us(&moment) + call->kernel->variant * by_us, moment.offset_us);
    return moment_result(call, &moment);
}

static struct value difference(struct call *call, const struct value *args)
{
    struct moment a = moment_of(args[0]), b = moment_of(args[1]);
    if ((a.offset_us == NAIVE) != (b.offset_us == NAIVE))
        return call_fail(call, "can't subtract offset-naive and offset-aware datetimes");
    return int_value(moment_utc_us(&a) - moment_utc_us(&b));
}

static struct value make_timezone(struct call *call, const struct value *args)
{
    return moment_allows_offset(call, args[0].integer) ? int_value(args[0].integer) : NONE;
}

/* To the nearest microsecond, and a tie to the even one. */
static struct value rounded_timedelta(struct call *call, __float128 us)
{
    if (!(us > -0x1p63 && us < INT64_MAX))
        return call_fail(call, "the timedelta does not fit in 64 bits of microseconds");
    int64_t whole = (int64_t)us;
    whole -= us < whole;
    __float128 rest = us - whole;
    return int_value(whole + (rest > 0.5 || (rest == 0.5 && whole % 2)));
}

/* As Python does, it scales each argument's fraction as a float, and rounds only their total. */
static struct value make_timedelta(struct call *call, const struct value *args)
{
    static const int64_t units_us[] = {US_PER_DAY,  US_PER_SECOND, 1, 1000, US_PER_MINUTE,
                                       US_PER_HOUR, 7 * US_PER_DAY};
    __int128 total_us = 0;
    double leftover_us = 0;
    for (size_t i = 0; i < call->arg_count; i++) {
        if (args[i].kind == VALUE_NONE)
            continue;
        struct value whole = builtin_int_of_number(call, args[i], trunc);
        if (whole.kind == VALUE_NONE)
            return NONE;
        total_us += (__int128)whole.integer * units_us[i];
        if (args[i].kind == VALUE_FLOAT) {
            double us;
            leftover_us += modf((args[i].real - trunc(args[i].real)) * (double)units_us[i], &us);
            total_us += (int64_t)us;
        }
    }
    if (leftover_us == 0 && total_us == (int64_t)total_us)
        return int_value((int64_t)total_us);
    return rounded_timedelta(call, (__float128)total_us + leftover_us);
}

/* A timedelta and a number, in either order. The variant is '*' or '/'. */
static struct value scale(struct call *call, const struct value *args)
{
    bool swapped = args[0].kind != VALUE_LOGICAL;
    struct value number = args[!swapped];
    if (!value_is_number(number))
        return call_fail(call, "must be real number, not %s", value_type_name(number));
    __float128 us = args[swapped].integer;
    __float128 factor = value_is_int(number) ? (__float128)number.integer : value_as_float(number);
    if (call->kernel->variant == '*')
        return rounded_timedelta(call, us * factor);
    return factor == 0 ? call_fail(call, "division by zero") : rounded_timedelta(call, us / factor);
}

static struct value read_timedelta(struct call *call, const struct value *args)
{
    int64_t us = args[0].integer;
    switch (call->kernel->variant) {
    case PART_DAY:
        return int_value(floor_divide(us, US_PER_DAY));
    case PART_SECOND:
        return int_value(floor_mod(us, US_PER_DAY) / US_PER_SECOND);
    case PART_MICROSECOND:
        return int_value(floor_mod(us, US_PER_SECOND));
    default:
        return seconds_of(us);
    }
}

const struct kernel datetime_kernels[] = {
    {"datetime.datetime", .row = from_parts, .variant = 0},
    {"datetime.date", .row = from_parts, .variant = 0},
    {"datetime.timedelta", .row = make_timedelta},
    {"datetime.timezone", .row = make_timezone},
    {"moment.of_event_time", .row = from_event_time},
    {"moment.replace", .row = from_parts, .variant = 1},
    {"moment.date", .row = from_parts, .variant = 1},
    {"moment.astimezone", .row = as_timezone},
    {"moment.sortable", .row = sortable},
    {"moment.year", .row = read_moment, .variant = PART_YEAR},
    {"moment.month", .row = read_moment, .variant = PART_MONTH},
    {"moment.day", .row = read_moment, .variant = PART_DAY},
    {"moment.hour", .row = read_moment, .variant = PART_HOUR},
    {"moment.minute", .row = read_moment, .variant = PART_MINUTE},
    {"moment.second", .row = read_moment, .variant = PART_SECOND},
    {"moment.microsecond", .row = read_moment, .variant = PART_MICROSECOND},
    {"moment.weekday", .row = read_moment, .variant = READ_WEEKDAY},
    {"moment.isoweekday", .row = read_moment, .variant = READ_ISO_WEEKDAY},
    {"moment.toordinal", .row = read_moment, .variant = READ_ORDINAL},
    {"moment.tzinfo", .row = read_moment, .variant = READ_OFFSET},
    {"moment.utcoffset", .row = read_moment, .variant = READ_OFFSET},
    {"moment.timestamp", .row = read_moment, .variant = READ_TIMESTAMP},
    {"moment.later", .row = shift, .variant = 1},
    {"moment.earlier", .row = shift, .variant = -1},
    {"moment.difference", .row = difference},
    {"timedelta.multiply", .row = scale, .variant = '*'},
    {"timedelta.divide", .row = scale, .variant = '/'},
    {"timedelta.days", .row = read_timedelta, .variant = PART_DAY},
    {"timedelta.seconds", .row = read_timedelta, .variant = PART_SECOND},
    {"timedelta.microseconds", .row = read_timedelta, .variant = PART_MICROSECOND},
    {"timedelta.total_seconds", .row = read_timedelta, .variant = READ_TIMESTAMP},
    {0},
};
