/* fromisoformat() and strptime(). */
#include <ctype.h>
#include <strings.h>

#include "dataplane/expr/moment.h"
#include "dataplane/expr/unicode.h"

/* Each of these takes from the front of `*rest`, if it can. */

static void drop(struct str *rest, size_t count)
{
    *rest = (struct str){rest->ptr + count, rest->len - count};
}

static bool take(struct str *rest, char c)
{
    bool found = rest->len && rest->ptr[0] == c;
    drop(rest, found);
    return found;
}

static bool take_digits(struct str *rest, size_t count, int64_t *number)
{
    int64_t value = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == rest->len || (unsigned)(rest->ptr[i] - '0') > 9)
            return false;
        value = value * 10 + (rest->ptr[i] - '0');
    }
    drop(rest, count);
    *number = value;
    return true;
}

/* One to `most` digits, of which those past the sixth are dropped. */
static bool take_fraction(struct str *rest, size_t most, int64_t *us)
{
    size_t count = 0;
    *us = 0;
    for (int64_t digit, unit = US_PER_SECOND; count < most && take_digits(rest, 1, &digit); count++)
        *us += digit * (unit /= 10);
    return count;
}

/* HH[:MM[:SS[.ffffff]]], with all of its colons or none. */
static bool take_clock(struct str *rest, int64_t *parts)
{
    if (!take_digits(rest, 2, &parts[PART_HOUR]))
        return false;
    bool has_colons = rest->len && rest->ptr[0] == ':';
    for (enum part part = PART_MINUTE; part <= PART_SECOND; part++) {
        if (has_colons && !take(rest, ':'))
            return true;
        if (!take_digits(rest, 2, &parts[part]))
            return !has_colons;
    }
    return !(take(rest, '.') || take(rest, ',')) ||
           take_fraction(rest, SIZE_MAX, &parts[PART_MICROSECOND]);
}

/* Z, or a sign and a clock. */
static bool take_offset(struct str *rest, int64_t *offset_us)
{
    struct moment size = {.parts = {1970, 1, 1}};
    int sign = take(rest, '+') ? 1 : take(rest, '-') ? -1 : 0;
    bool found = sign ? take_clock(rest, size.parts) : take(rest, 'Z');
    *offset_us = sign * moment_local_us(&size);
    return found && size.parts[PART_MINUTE] < 60 && size.parts[PART_SECOND] < 60;
}

static bool take_date(struct str *rest, int64_t *parts)
{
    if (!take_digits(rest, 4, &parts[PART_YEAR]))
        return false;
    bool has_dashes = take(rest, '-');
    return take_digits(rest, 2, &parts[PART_MONTH]) && take(rest, '-') == has_dashes &&
           take_digits(rest, 2, &parts[PART_DAY]);
}

static struct value parsed(struct call *call, const struct moment *moment)
{
    return moment->offset_us == NAIVE || moment_allows_offset(call, moment->offset_us)
               ? moment_result(call, moment)
               : NONE;
}

static struct value from_iso_format(struct call *call, const struct value *args)
{
    struct str rest = args[0].text;
    struct moment moment = {.offset_us = NAIVE};
    bool valid = take_date(&rest, moment.parts);
    if (valid && rest.len && call->expr->type->logical == LOGICAL__DATETIME) {
        drop(&rest, utf8_offset(rest, 1));
        valid =
            take_clock(&rest, moment.parts) && (!rest.len || take_offset(&rest, &moment.offset_us));
    }
    if (!valid || rest.len)
        return call_fail(call, "Invalid isoformat string: %s", call_quote(call, args[0]));
    return parsed(call, &moment);
}

/* What strptime() has found. */
struct findings {
    struct moment moment;
    int64_t day_of_year; /* 0 if not given */
    bool twelve_hours;
    bool afternoon;
    uint64_t seen; /* a bit for each directive, since none may come twice */
    struct str rest;
};

/* A name in any case, or its first `length` letters. Returns its index, or -1. */
static int take_name(struct str *rest, const char *const *names, size_t length)
{
    for (int i = 0; names[i]; i++) {
        size_t size = MIN(strlen(names[i]), length);
        if (size <= rest->len && strncasecmp(rest->ptr, names[i], size) == 0) {
            drop(rest, size);
            return i;
        }
    }
    return -1;
}

static bool take_space(struct str *rest)
{
    size_t before = rest->len;
    for (size_t at = 0; rest->len && unicode_is_space(utf8_next(*rest, &at)); at = 0)
        drop(rest, at);
    return rest->len < before;
}

/* A directive that can match in only one way. */
static bool take_word(struct str *rest, char letter, struct findings *found)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const days[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday",    NULL};
    size_t length = islower(letter) ? 3 : SIZE_MAX, before = rest->len;
    switch (letter) {
    case 'b':
    case 'B':
        found->moment.parts[PART_MONTH] = take_name(rest, months, length) + 1;
        break;
    case 'a':
    case 'A':
        take_name(rest, days, length);
        break;
    case 'p':
        found->afternoon = take_name(rest, (const char *const[]){"am", "pm", NULL}, length) == 1;
        break;
    case 'Z':
        take_name(rest, (const char *const[]){"utc", "gmt", NULL}, length);
        break;
    case 'f':
        return take_fraction(rest, 6, &found->moment.parts[PART_MICROSECOND]);
    case 'z':
        return take_offset(rest, &found->moment.offset_us) && before - rest->len != strlen("+00");
    default:
        break;
    }
    return rest->len < before;
}

static const struct numeral {
    uint8_t letter;
    enum part part;
    size_t fewest_digits, most_digits;
    int64_t least, most;
} numerals[] = {
    {'Y', PART_YEAR, 4, 4, 0, 9999}, {'m', PART_MONTH, 1, 2, 1, 12},
    {'d', PART_DAY, 1, 2, 1, 31},    {'H', PART_HOUR, 1, 2, 0, 23},
    {'M', PART_MINUTE, 1, 2, 0, 59}, {'S', PART_SECOND, 1, 2, 0, 61},
    {'y', PART_YEAR, 2, 2, 0, 99},   {'I', PART_HOUR, 1, 2, 1, 12},
    {'j', PART_DAY, 1, 3, 1, 366},
};

static bool match_format(struct str text, struct str format, struct findings *found);

/* The longest number that is in range and lets the rest of the format match. */
static bool match_numeral(struct str text, const struct numeral *numeral, struct str format,
                          struct findings *found)
{
    size_t most_digits = numeral->letter == 'd' && take(&text, ' ') ? 1 : numeral->most_digits;
    uint64_t seen = found->seen;
    for (size_t digits = most_digits; digits >= numeral->fewest_digits; digits--) {
        struct str rest = text;
        int64_t number;
        if (!take_digits(&rest, digits, &number) || number < numeral->least ||
            number > numeral->most)
            continue;
        if (numeral->letter == 'y')
            number += number < 69 ? 2000 : 1900;
        if (numeral->part == PART_HOUR)
            found->twelve_hours = numeral->letter == 'I';
        *(numeral->letter == 'j' ? &found->day_of_year : &found->moment.parts[numeral->part]) =
            number;
        found->seen = seen;
        if (match_format(rest, format, found))
            return true;
    }
    return false;
}

static bool match_format(struct str text, struct str format, struct findings *found)
{
    while (format.len) {
        if (take_space(&format)) {
            if (!take_space(&text))
                return false;
            continue;
        }
        bool is_directive = take(&format, '%');
        if (!format.len)
            return false;
        uint8_t letter = (uint8_t)format.ptr[0];
        drop(&format, 1);
        if (!is_directive || letter == '%') {
            if (!take(&text, (char)tolower(letter)) && !take(&text, (char)toupper(letter)))
                return false;
            continue;
        }
        if (!isalpha(letter) || found->seen >> (letter - 'A') & 1)
            return false;
        found->seen |= 1ULL << (letter - 'A');
        for (size_t i = 0; i < LENGTH_OF(numerals); i++)
            if (numerals[i].letter == letter)
                return match_numeral(text, &numerals[i], format, found);
        if (!take_word(&text, (char)letter, found))
            return false;
    }
    found->rest = text;
    return true;
}

static struct value parse_time(struct call *call, const struct value *args)
{
    struct findings found = {.moment = {{1900, 1, 1}, NAIVE}};
    if (!match_format(args[0].text, args[1].text, &found))
        return call_fail(call, "time data %s does not match format %s", call_quote(call, args[0]),
                         call_quote(call, args[1]));
    if (found.rest.len)
        return call_fail(call, "unconverted data remains: %s",
                         call_quote(call, str_value(found.rest)));
    int64_t *parts = found.moment.parts;
    if (found.twelve_hours)
        parts[PART_HOUR] = parts[PART_HOUR] % 12 + 12 * found.afternoon;
    if (found.day_of_year) {
        struct moment day = {.parts = {parts[PART_YEAR], 1, found.day_of_year}};
        day = moment_at(moment_local_us(&day), NAIVE);
        memcpy(parts, day.parts, PART_HOUR * sizeof *parts);
    }
    return parsed(call, &found.moment);
}

const struct kernel datetime_parse_kernels[] = {
    {"datetime.datetime.fromisoformat", .row = from_iso_format},
    {"datetime.date.fromisoformat", .row = from_iso_format},
    {"datetime.datetime.strptime", .row = parse_time},
    {0},
};
