/* Floor division by a constant as a multiplication, which is several times quicker. */
#pragma once

#include "dataplane/base/base.h"

struct divisor {
    int64_t value;
    uint64_t inverse; /* 2^(64 + shift) / value, rounded up; exact enough for 63-bit dividends */
    int shift;
};

/* `value` is at least 2. */
static inline struct divisor divisor_of(int64_t value)
{
    int shift = 63 - __builtin_clzll((uint64_t)value - 1);
    unsigned __int128 scale = (unsigned __int128)1 << (64 + shift);
    return (struct divisor){value, (uint64_t)((scale - 1) / (uint64_t)value + 1), shift};
}

/* For a negative n, floor(n / d) is ~(~n / d). */
static ALWAYS_INLINE int64_t divisor_quotient(struct divisor divisor, int64_t dividend)
{
    int64_t sign = dividend >> 63;
    uint64_t high = (unsigned __int128)(uint64_t)(dividend ^ sign) * divisor.inverse >> 64;
    return (int64_t)(high >> divisor.shift) ^ sign;
}

static ALWAYS_INLINE int64_t divisor_remainder(struct divisor divisor, int64_t dividend)
{
    uint64_t quotient = (uint64_t)divisor_quotient(divisor, dividend);
    return (int64_t)((uint64_t)dividend - quotient * (uint64_t)divisor.value);
}
