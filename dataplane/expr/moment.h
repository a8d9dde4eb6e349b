/* The values of Python's `datetime`, and their text. No code here looks at the machine's zone. */
#pragma once

#include "dataplane/data/timestamp.h"
#include "dataplane/expr/kernel.h"

#define US_PER_MINUTE (60 * US_PER_SECOND)
#define US_PER_HOUR (60 * US_PER_MINUTE)
#define US_PER_DAY (24 * US_PER_HOUR)

/* The offset of a datetime that has no zone. */
#define NAIVE INT64_MIN

/* In the order of datetime()'s parameters. */
enum part {
    PART_YEAR,
    PART_MONTH,
    PART_DAY,
    PART_HOUR,
    PART_MINUTE,
    PART_SECOND,
    PART_MICROSECOND,
    PART_COUNT,
};

/* A datetime, or a date at its midnight. */
struct moment {
    int64_t parts[PART_COUNT];
    int64_t offset_us;
};

/* Of a DATETIME or a DATE. */
struct moment moment_of(struct value value);

/* `local_us` is what the clock on the wall shows, counted from 1970. */
struct moment moment_at(int64_t local_us, int64_t offset_us);
int64_t moment_local_us(const struct moment *moment);

/* A naive one counts as UTC. */
int64_t moment_utc_us(const struct moment *moment);

/* Days since 1970. */
int64_t moment_days(const struct moment *moment);

/* 0 is Monday. */
static inline int64_t moment_weekday(const struct moment *moment)
{
    return floor_mod(moment_days(moment) + 3, 7);
}

/* As the DATETIME or DATE that the call gives. Parts out of range fail the row. */
struct value moment_result(struct call *call, const struct moment *moment);

/* Whether a zone may be this far from UTC. If not, fails the row. */
bool moment_allows_offset(struct call *call, int64_t offset_us);

/* "+02:00", or "+0200" without `colons`; nothing for NAIVE. */
void moment_put_offset(struct buffer *out, int64_t offset_us, bool colons);

/* "UTC" or "UTC+02:00"; nothing for NAIVE. */
void moment_put_zone(struct buffer *out, int64_t offset_us);

/* These take all four of the module's types. */
void moment_put_str(struct buffer *out, struct value value);
void moment_put_repr(struct buffer *out, struct value value);
enum order moment_compare(struct value a, struct value b);

/* Writes `number`, which is not negative, as exactly `width` digits. Returns their end. */
static inline char *put_digits(char *out, int64_t number, int width)
{
    uint32_t rest = (uint32_t)number;
    for (int i = width; i--; rest /= 10)
        out[i] = (char)('0' + rest % 10);
    return out + width;
}
