#include "dataplane/expr/moment.h"

/* The calendar repeats every 400 years. Years here start in March, so that a leap day is last. */
#define DAYS_PER_ERA 146097
#define DAYS_BEFORE_1970 719468

#define DATE_LENGTH 10
#define SECONDS_LENGTH 19
#define MOMENT_TEXT_MAX 48

static int64_t digits_at(const char *p, int width)
{
    int64_t number = 0;
    for (int i = 0; i < width; i++)
        number = number * 10 + (p[i] - '0');
    return number;
}

/* What write_offset() wrote. */
static int64_t read_offset(struct str text)
{
    const char *p = text.ptr;
    if (!text.len)
        return NAIVE;
    int64_t size = digits_at(p + 1, 2) * US_PER_HOUR + digits_at(p + 4, 2) * US_PER_MINUTE;
    if (text.len > strlen("+00:00"))
        size += digits_at(p + 7, 2) * US_PER_SECOND;
    if (text.len > strlen("+00:00:00"))
        size += digits_at(p + 10, 6);
    return *p == '-' ? -size : size;
}

struct moment moment_of(struct value value)
{
    const char *p = value.text.ptr, *end = p + value.text.len;
    struct moment moment = {{digits_at(p, 4), digits_at(p + 5, 2), digits_at(p + 8, 2)}, NAIVE};
    if (value.text.len < SECONDS_LENGTH)
        return moment;
    p += DATE_LENGTH;
    for (enum part part = PART_HOUR; part <= PART_SECOND; part++, p += 3)
        moment.parts[part] = digits_at(p + 1, 2);
    if (p < end && *p == '.') {
        moment.parts[PART_MICROSECOND] = digits_at(p + 1, 6);
        p += 7;
    }
    moment.offset_us = read_offset(str_between(p, end));
    return moment;
}

struct moment moment_at(int64_t local_us, int64_t offset_us)
{
    int64_t us = floor_mod(local_us, US_PER_DAY);
    int64_t days = (local_us - us) / US_PER_DAY + DAYS_BEFORE_1970;
    int64_t day = floor_mod(days, DAYS_PER_ERA), era = (days - day) / DAYS_PER_ERA;
    int64_t year = (day - day / 1460 + day / 36524 - day / (DAYS_PER_ERA - 1)) / 365;
    day -= 365 * year + year / 4 - year / 100;
    int64_t month = (5 * day + 2) / 153;
    return (struct moment){
        {400 * era + year + (month >= 10), (month + 2) % 12 + 1, day - (153 * month + 2) / 5 + 1,
         us / US_PER_HOUR, us / US_PER_MINUTE % 60, us / US_PER_SECOND % 60, us % US_PER_SECOND},
        offset_us,
    };
}

int64_t moment_days(const struct moment *moment)
{
    const int64_t *parts = moment->parts;
    int64_t year = parts[PART_YEAR] - (parts[PART_MONTH] <= 2);
    return 365 * year + year / 4 - year / 100 + year / 400 +
           (153 * ((parts[PART_MONTH] + 9) % 12) + 2) / 5 + parts[PART_DAY] - 1 - DAYS_BEFORE_1970;
}

int64_t moment_local_us(const struct moment *moment)
{
    const int64_t *parts = moment->parts;
    return moment_days(moment) * US_PER_DAY + parts[PART_HOUR] * US_PER_HOUR +
           parts[PART_MINUTE] * US_PER_MINUTE + parts[PART_SECOND] * US_PER_SECOND +
           parts[PART_MICROSECOND];
}

int64_t moment_utc_us(const struct moment *moment)
{
    return moment_local_us(moment) - (moment->offset_us == NAIVE ? 0 : moment->offset_us);
}

static char *write_part(char *out, char before, int64_t number, int width)
{
    *out = before;
    return put_digits(out + (before != '\0'), number, width);
}

static char *write_offset(char *out, int64_t offset_us, char separator)
{
    if (offset_us == NAIVE)
        return out;
    int64_t size = labs(offset_us);
    out = write_part(out, offset_us < 0 ? '-' : '+', size / US_PER_HOUR, 2);
    out = write_part(out, separator, size / US_PER_MINUTE % 60, 2);
    if (size % US_PER_MINUTE)
        out = write_part(out, separator, size / US_PER_SECOND % 60, 2);
    return size % US_PER_SECOND ? write_part(out, '.', size % US_PER_SECOND, 6) : out;
}

static int64_t days_in_month(int64_t year, int64_t month)
{
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + (month + month / 8) % 2;
}

static bool check_parts(struct call *call, const int64_t *parts)
{
    static const struct {
        const char *name;
        int64_t least, most;
    } ranges[] = {{"year", 1, 9999},         {"month", 1, 12},  {"day", 1, 31},
                  {"hour", 0, 23},           {"minute", 0, 59}, {"second", 0, 59},
                  {"microsecond", 0, 999999}};
    for (enum part part = 0; part < PART_COUNT; part++) {
        int64_t most = part == PART_DAY ? days_in_month(parts[PART_YEAR], parts[PART_MONTH])
                                        : ranges[part].most;
        if (UNLIKELY(parts[part] < ranges[part].least || parts[part] > most)) {
            call_fail(call, "%s must be in %ld..%ld, not %ld", ranges[part].name,
                      ranges[part].least, most, parts[part]);
            return false;
        }
    }
    return true;
}

bool moment_allows_offset(struct call *call, int64_t offset_us)
{
    if (offset_us > -US_PER_DAY && offset_us < US_PER_DAY)
        return true;
    call_fail(call, "a zone's offset must be less than 24 hours");
    return false;
}

struct value moment_result(struct call *call, const struct moment *moment)
{
    const int64_t *parts = moment->parts;
    if (!check_parts(call, parts))
        return NONE;
    char *text = arena_alloc(call->frame->arena, MOMENT_TEXT_MAX);
    char *end = put_digits(text, parts[PART_YEAR], 4);
    end = write_part(write_part(end, '-', parts[PART_MONTH], 2), '-', parts[PART_DAY], 2);
    if (call->expr->type->logical == LOGICAL__DATE)
        return str_value(str_between(text, end));
    for (enum part part = PART_HOUR; part <= PART_SECOND; part++)
        end = write_part(end, part == PART_HOUR ? 'T' : ':', parts[part], 2);
    if (parts[PART_MICROSECOND])
        end = write_part(end, '.', parts[PART_MICROSECOND], 6);
    return str_value(str_between(text, write_offset(end, moment->offset_us, ':')));
}

void moment_put_offset(struct buffer *out, int64_t offset_us, bool colons)
{
    char *end = buffer_reserve(out, MOMENT_TEXT_MAX);
    buffer_commit(out, write_offset(end, offset_us, colons ? ':' : '\0'));
}

void moment_put_zone(struct buffer *out, int64_t offset_us)
{
    if (offset_us != NAIVE)
        buffer_append(out, STR("UTC"));
    if (offset_us)
        moment_put_offset(out, offset_us, true);
}

static void put_timedelta_str(struct buffer *out, int64_t total_us)
{
    int64_t us = floor_mod(total_us, US_PER_DAY), days = floor_divide(total_us, US_PER_DAY);
    if (days)
        buffer_printf(out, "%ld day%s, ", days, labs(days) == 1 ? "" : "s");
    buffer_printf(out, "%ld:%02ld:%02ld", us / US_PER_HOUR, us / US_PER_MINUTE % 60,
                  us / US_PER_SECOND % 60);
    if (us % US_PER_SECOND)
        buffer_printf(out, ".%06ld", us % US_PER_SECOND);
}

void moment_put_str(struct buffer *out, struct value value)
{
    if (value.logical == LOGICAL__TIMEDELTA) {
        put_timedelta_str(out, value.integer);
    } else if (value.logical == LOGICAL__TIMEZONE) {
        moment_put_zone(out, value.integer);
    } else {
        buffer_append(out, value.text);
        if (value.text.len > DATE_LENGTH)
            out->data[out->len - value.text.len + DATE_LENGTH] = ' ';
    }
}

static void put_timedelta_repr(struct buffer *out, int64_t total_us)
{
    static const char *const names[] = {"days", "seconds", "microseconds"};
    int64_t us = floor_mod(total_us, US_PER_DAY);
    int64_t amounts[] = {floor_divide(total_us, US_PER_DAY), us / US_PER_SECOND,
                         us % US_PER_SECOND};
    buffer_append(out, STR("datetime.timedelta("));
    size_t start = out->len;
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (amounts[i])
            buffer_printf(out, "%s%s=%ld", out->len > start ? ", " : "", names[i], amounts[i]);
    buffer_append(out, total_us ? STR(")") : STR("0)"));
}

static void put_timezone_repr(struct buffer *out, int64_t offset_us)
{
    buffer_append(out, offset_us ? STR("datetime.timezone(") : STR("datetime.timezone.utc"));
    if (offset_us) {
        put_timedelta_repr(out, offset_us);
        buffer_put(out, ')');
    }
}

static void put_moment_repr(struct buffer *out, struct value value)
{
    struct moment moment = moment_of(value);
    enum part last = value.logical == LOGICAL__DATE ? PART_DAY : PART_MICROSECOND;
    while (last > PART_MINUTE && !moment.parts[last])
        last--;
    buffer_printf(out, "datetime.%s(", logical_name(value.logical));
    for (enum part part = 0; part <= last; part++)
        buffer_printf(out, "%s%ld", part ? ", " : "", moment.parts[part]);
    if (moment.offset_us != NAIVE) {
        buffer_append(out, STR(", tzinfo="));
        put_timezone_repr(out, moment.offset_us);
    }
    buffer_put(out, ')');
}

void moment_put_repr(struct buffer *out, struct value value)
{
    if (value.logical == LOGICAL__TIMEDELTA)
        put_timedelta_repr(out, value.integer);
    else if (value.logical == LOGICAL__TIMEZONE)
        put_timezone_repr(out, value.integer);
    else
        put_moment_repr(out, value);
}

enum order moment_compare(struct value a, struct value b)
{
    if (a.logical == LOGICAL__TIMEDELTA)
        return ORDER_OF(a.integer, b.integer);
    if (a.logical == LOGICAL__TIMEZONE)
        return a.integer == b.integer ? ORDER_EQUAL : ORDER_INCOMPARABLE;
    struct moment x = moment_of(a), y = moment_of(b);
    if ((x.offset_us == NAIVE) != (y.offset_us == NAIVE))
        return ORDER_INCOMPARABLE;
    return ORDER_OF(moment_utc_us(&x), moment_utc_us(&y));
}
