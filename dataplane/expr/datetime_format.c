/* isoformat() and strftime(). */
#include <time.h>

#include "dataplane/expr/moment.h"
#include "dataplane/expr/unicode.h"

#define DIRECTIVE_MAX 8
#define EXPANSION_MAX 128

static struct value iso_format(struct call *call, const struct value *args)
{
    static const struct {
        const char *name;
        size_t length;
    } timespecs[] = {
        {"hours", 2}, {"minutes", 5}, {"seconds", 8}, {"milliseconds", 12}, {"microseconds", 15}};
    if (call->arg_count == 1)
        return str_value(args[0].text);
    const struct value *separator = call_optional(call, args, 1);
    const struct value *timespec = call_optional(call, args, 2);
    if (separator && utf8_length(separator->text) != 1)
        return call_fail(call, "isoformat() takes one character as its separator");

    struct moment moment = moment_of(args[0]);
    size_t length = moment.parts[PART_MICROSECOND] ? 15 : 8;
    if (timespec && !str_equal(timespec->text, STR("auto"))) {
        size_t i = 0;
        while (i < LENGTH_OF(timespecs) && !str_equal(timespec->text, str_of(timespecs[i].name)))
            i++;
        if (i == LENGTH_OF(timespecs))
            return call_fail(call, "Unknown timespec value");
        length = timespecs[i].length;
    }
    char time[] = "00:00:00.000000";
    for (enum part part = PART_HOUR; part < PART_COUNT; part++)
        put_digits(time + 3 * (part - PART_HOUR), moment.parts[part],
                   part == PART_MICROSECOND ? 6 : 2);
    struct buffer *out = call_text(call);
    buffer_append(out, (struct str){args[0].text.ptr, strlen("1970-01-01")});
    buffer_append(out, separator ? separator->text : STR("T"));
    buffer_append(out, (struct str){time, length});
    moment_put_offset(out, moment.offset_us, true);
    return call_text_value(call, VALUE_STR);
}

/* Python leaves these to the C library too. */
static void put_by_libc(struct buffer *out, const struct moment *moment, struct str directive)
{
    const int64_t *parts = moment->parts;
    struct moment new_year = {.parts = {parts[PART_YEAR], 1, 1}};
    struct tm fields = {
        .tm_year = (int)parts[PART_YEAR] - 1900,
        .tm_mon = (int)parts[PART_MONTH] - 1,
        .tm_mday = (int)parts[PART_DAY],
        .tm_hour = (int)parts[PART_HOUR],
        .tm_min = (int)parts[PART_MINUTE],
        .tm_sec = (int)parts[PART_SECOND],
        .tm_wday = (int)(moment_weekday(moment) + 1) % 7,
        .tm_yday = (int)(moment_days(moment) - moment_days(&new_year)),
    };
    char format[DIRECTIVE_MAX + 1] = {0};
    memcpy(format, directive.ptr, directive.len);
    char *end = buffer_reserve(out, EXPANSION_MAX);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    out->len += strftime(end, EXPANSION_MAX, format, &fields);
#pragma GCC diagnostic pop
}

static void put_directive(struct buffer *out, const struct moment *moment, struct str directive)
{
    static const char numbers[] = "YmdHMSf"; /* in the order of `enum part` */
    char letter = directive.ptr[directive.len - 1];
    const char *number = directive.len == 2 ? memchr(numbers, letter, PART_COUNT) : NULL;
    if (number && (letter != 'Y' || moment->parts[PART_YEAR] >= 1000))
        buffer_commit(out, put_digits(buffer_reserve(out, 6), moment->parts[number - numbers],
                                      letter == 'Y'   ? 4
                                      : letter == 'f' ? 6
                                                      : 2));
    else if (letter == 'z')
        moment_put_offset(out, moment->offset_us, false);
    else if (letter == 'Z')
        moment_put_zone(out, moment->offset_us);
    else if (letter == 's')
        value_put_repr(out, int_value(floor_divide(moment_utc_us(moment), US_PER_SECOND)));
    else
        put_by_libc(out, moment, directive);
}

static struct value format_time(struct call *call, const struct value *args)
{
    struct moment moment = moment_of(args[0]);
    struct buffer *out = call_text(call);
    for (const char *p = args[1].text.ptr, *end = p + args[1].text.len; p < end;) {
        const char *start = p++;
        if (*start != '%') {
            buffer_put(out, *start);
            continue;
        }
        while (p < end && p - start < DIRECTIVE_MAX - 1 && *p && strchr("-_^#EO0123456789", *p))
            p++;
        if (p<end && * p> 0)
            put_directive(out, &moment, str_between(start, ++p));
        else
            buffer_append(out, str_between(start, p));
    }
    return call_text_value(call, VALUE_STR);
}

const struct kernel datetime_format_kernels[] = {
    {"moment.isoformat", .row = iso_format},
    {"moment.strftime", .row = format_time},
    {0},
};
