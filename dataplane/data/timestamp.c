#include "dataplane/data/timestamp.h"

#include <stdio.h>

struct scanner {
    const char *at;
    const char *end;
    bool failed;
};

static bool at_digit(const struct scanner *s)
{
    return s->at < s->end && *s->at >= '0' && *s->at <= '9';
}

static bool skip(struct scanner *s, char c)
{
    bool found = s->at < s->end && *s->at == c;
    s->at += found;
    return found;
}

static int64_t take_number(struct scanner *s, int fewest_digits, int most_digits, int64_t highest)
{
    int64_t value = 0;
    int digits = 0;
    for (; digits < most_digits && at_digit(s); digits++)
        value = value * 10 + (*s->at++ - '0');
    s->failed |= digits < fewest_digits || value > highest;
    return value;
}

static int64_t take_date_days(struct scanner *s)
{
    static const int month_starts[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int64_t year = take_number(s, 4, 4, 9999);
    /* With the year first, the order is the same whatever separates the parts. */
    bool separated = skip(s, '-') || skip(s, '/') || skip(s, '.');
    int64_t month = take_number(s, separated ? 1 : 2, 2, 12);
    s->failed |= separated != (skip(s, '-') || skip(s, '/') || skip(s, '.'));
    int64_t day = take_number(s, separated ? 1 : 2, 2, 31);
    s->failed |= !year || !month || !day;
    if (s->failed)
        return 0;

    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    s->failed |= day > month_starts[month] - month_starts[month - 1] + (leap && month == 2);
    int64_t before = year - 1;
    return before * 365 + before / 4 - before / 100 + before / 400 + month_starts[month - 1] +
           (leap && month > 2) + day - 1 + TIMESTAMP_FIRST / (86400 * US_PER_SECOND);
}

static int64_t take_time_of_day_us(struct scanner *s)
{
    int64_t seconds = take_number(s, 1, 2, 23) * 3600;
    skip(s, ':');
    seconds += take_number(s, 2, 2, 59) * 60;
    if (skip(s, ':') || at_digit(s))
        seconds += take_number(s, 2, 2, 60);
    int64_t time_us = seconds * US_PER_SECOND;
    if (skip(s, '.') || skip(s, ',')) {
        s->failed |= !at_digit(s);
        for (int64_t unit = US_PER_SECOND / 10; at_digit(s); unit /= 10)
            time_us += unit * (*s->at++ - '0');
    }
    return time_us;
}

static int64_t take_zone_offset_us(struct scanner *s)
{
    skip(s, ' ');
    struct str rest = str_between(s->at, s->end);
    if (str_starts_with(rest, STR("UTC")) || str_starts_with(rest, STR("GMT")))
        s->at += 3;
    int sign = skip(s, '+') ? 1 : skip(s, '-') ? -1 : 0;
    if (!sign) {
        (void)(skip(s, 'Z') || skip(s, 'z'));
        return 0;
    }
    int64_t minutes = take_number(s, 2, 2, 23) * 60;
    if (skip(s, ':') || at_digit(s))
        minutes += take_number(s, 2, 2, 59);
    return sign * minutes * 60 * US_PER_SECOND;
}

bool timestamp_parse(struct str text, int64_t *time_us)
{
    struct scanner s = {.at = text.ptr, .end = text.ptr + text.len};
    while (skip(&s, ' '))
        ;
    while (s.end > s.at && s.end[-1] == ' ')
        s.end--;
    *time_us = take_date_days(&s) * 86400 * US_PER_SECOND;
    if (skip(&s, 'T') || skip(&s, 't') || skip(&s, ' ')) {
        *time_us += take_time_of_day_us(&s);
        *time_us -= take_zone_offset_us(&s);
    }
    return !s.failed && s.at == s.end && *time_us >= TIMESTAMP_FIRST && *time_us <= TIMESTAMP_LAST;
}

const char *timestamp_format(char out[TIMESTAMP_TEXT_MAX], int64_t time_us)
{
    int64_t fraction_us = floor_mod(time_us, US_PER_SECOND);
    time_t seconds = (time_us - fraction_us) / US_PER_SECOND;
    struct tm parts;
    size_t length = strftime(out, TIMESTAMP_TEXT_MAX, "%FT%T", gmtime_r(&seconds, &parts));
    if (fraction_us)
        snprintf(out + length, TIMESTAMP_TEXT_MAX - length, ".%06ldZ", fraction_us);
    else
        memcpy(out + length, "Z", 2);
    return out;
}
