#include "dataplane/base/number.h"

#include <math.h>

#include "dataplane/base/base.h"

#define ASCII_ZEROS 0x3030303030303030

/* The eight digits of a value below 10^8, one in each byte and the first in the lowest. */
static uint64_t spread_digits(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static char *put_eight_digits(char *out, uint32_t value)
{
    uint64_t text = spread_digits(value) | ASCII_ZEROS;
    memcpy(out, &text, 8);
    return out + 8;
}

static char *put_leading_digits(char *out, uint32_t value)
{
    uint64_t digits = spread_digits(value);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8;
    uint64_t text = (digits | ASCII_ZEROS) >> 8 * zeros;
    memcpy(out, &text, 8);
    return out + 8 - zeros;
}

char *int_format(char *out, int64_t value)
{
    const uint64_t e8 = 100000000;
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *out = '-';
    out += value < 0;
    if (size < e8)
        return put_leading_digits(out, (uint32_t)size);
    if (size < e8 * e8)
        out = put_leading_digits(out, (uint32_t)(size / e8));
    else
        out = put_eight_digits(put_leading_digits(out, (uint32_t)(size / (e8 * e8))),
                               (uint32_t)(size / e8 % e8));
    return put_eight_digits(out, (uint32_t)(size % e8));
}

/* Digits begin at `out + 1`. Moves the first `count` back, to make room for a point after them. */
static void insert_point(char *out, int count)
{
    memmove(out, out + 1, (size_t)count);
    out[count] = '.';
}

static char *put_exponent(char *out, int exponent)
{
    *out++ = 'e';
    *out++ = exponent < 0 ? '-' : '+';
    if (abs(exponent) < 10)
        *out++ = '0';
    return int_format(out, abs(exponent));
}

char *float_format(char *out, double value)
{
    if (UNLIKELY(isnan(value)))
        return mempcpy(out, "nan", 3);
    *out = '-';
    out += signbit(value) != 0;
    value = fabs(value);
    if (UNLIKELY(isinf(value)))
        return mempcpy(out, "inf", 3);
    if (value < 1e15 && value == (double)(int64_t)value)
        return mempcpy(int_format(out, (int64_t)value), ".0", 2);

    int exponent;
    char *end = int_format(out + 1, (int64_t)float_shortest_digits(value, &exponent));
    int count = (int)(end - out - 1), point = count + exponent;
    if (LIKELY(point > 0 && exponent < 0)) {
        insert_point(out, point);
        return end;
    }
    if (point > 0 && point <= 16) {
        memmove(out, out + 1, (size_t)count);
        return mempcpy((char *)memset(out + count, '0', (size_t)exponent) + exponent, ".0", 2);
    }
    if (point > -4 && point <= 0) {
        memmove(out + 2 - point, out + 1, (size_t)count);
        memcpy(out, "0.000", (size_t)(2 - point));
        return out + 2 - point + count;
    }
    insert_point(out, 1);
    return put_exponent(count > 1 ? end : out + 1, point - 1);
}
