#include "control/pipeline/units.h"

#include <math.h>
#include <strings.h>

#include "dataplane/base/clock.h"

#define LONGEST_DURATION_US (10000 * 366 * 86400.0 * US_PER_SECOND)

static const struct {
    int64_t us;
    const char *names[5];
} time_units[] = {
    {86400 * US_PER_SECOND, {"d", "day", "days"}},
    {3600 * US_PER_SECOND, {"h", "hr", "hour", "hours"}},
    {60 * US_PER_SECOND, {"m", "min", "mins", "minute", "minutes"}},
    {US_PER_SECOND, {"s", "", "sec", "second", "seconds"}},
    {1000, {"ms", "millisecond", "milliseconds"}},
    {1, {"us", "microsecond", "microseconds"}},
};

/* Returns the unit that follows the number, or NULL if there is no number. */
static const char *split_number(const char *text, double *number)
{
    char *unit;
    *number = strtod(text, &unit);
    return unit > text && isfinite(*number) ? unit + strspn(unit, " ") : NULL;
}

bool duration_parse(const char *text, int64_t *duration_us)
{
    double number;
    const char *unit = split_number(text, &number);
    /* A capital M could as well be months. */
    if (!unit || strcmp(unit, "M") == 0)
        return false;
    for (size_t i = 0; i < LENGTH_OF(time_units); i++) {
        for (size_t j = 0; j < LENGTH_OF(time_units[i].names) && time_units[i].names[j]; j++) {
            double us = number * (double)time_units[i].us;
            if (strcasecmp(unit, time_units[i].names[j]) == 0 && fabs(us) <= LONGEST_DURATION_US) {
                *duration_us = llround(us);
                return true;
            }
        }
    }
    return false;
}

bool size_parse(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    double number;
    const char *unit = split_number(text, &number);
    if (!unit)
        return false;
    const char *prefix = *unit > '9' ? strchr(prefixes, *unit & ~0x20) : NULL;
    if (prefix) {
        number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
        unit += 1 + (unit[1] == 'i');
    }
    if ((*unit && strcasecmp(unit, "B") != 0) || number < 1 || number > 0x1p62)
        return false;
    *bytes = (uint64_t)number;
    return true;
}

const char *duration_format(struct arena *arena, int64_t duration_us)
{
    size_t i = duration_us ? 0 : 3;
    while (duration_us % time_units[i].us)
        i++;
    return arena_printf(arena, "%ld%s", duration_us / time_units[i].us, time_units[i].names[0]);
}

const char *size_format(struct arena *arena, uint64_t bytes)
{
    if (bytes < 1024)
        return arena_printf(arena, "%lu B", bytes);
    int power = (63 - __builtin_clzll(bytes)) / 10;
    return arena_printf(arena, "%.1f %ciB", ldexp((double)bytes, -10 * power), " KMGTPE"[power]);
}

const char *count_format(struct arena *arena, uint64_t count)
{
    return count < 1000
               ? arena_printf(arena, "%lu", count)
               : arena_printf(arena, "%s,%03lu", count_format(arena, count / 1000), count % 1000);
}
