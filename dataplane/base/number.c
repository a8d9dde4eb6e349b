#include "dataplane/base/number.h"

#include <math.h>

#include "dataplane/base/simd.h"

/* Counted apart from the conversion, so that whatever is written next need not wait for that. */
static char *put_unpadded(char *out, uint64_t value)
{
    static const uint64_t least[] = {0,
                                     10,
                                     100,
                                     1000,
                                     10000,
                                     100000,
                                     1000000,
                                     10000000,
                                     100000000,
                                     1000000000,
                                     10000000000,
                                     100000000000,
                                     1000000000000,
                                     10000000000000,
                                     100000000000000,
                                     1000000000000000,
                                     10000000000000000};
    unsigned guess = (unsigned)(64 - __builtin_clzll(value | 1)) * 1233 >> 12; /* bits * log10(2) */
    return digits_put(out, value, guess + (value >= least[guess]));
}

char *int_format(char *out, int64_t value)
{
    const uint64_t e16 = 10000000000000000;
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *out = '-';
    out += value < 0;
    if (LIKELY(size < e16))
        return put_unpadded(out, size);
    return digits_put(put_unpadded(out, size / e16), size % e16, 16);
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
