/* What the text of a CSV cell can stand for. */
#pragma once

#include "dataplane/base/simd.h"
#include "dataplane/data/type.h"

#define CSV_DECIMAL_HINT "Add `decimal: \".\"` or `decimal: \",\"`."

struct csv_value {
    Kind kind;       /* NULL for nothing, and for words such as N/A; STRING if it is only text */
    int64_t integer; /* also a BOOL's */
    double number;   /* also an INT's */
    bool code;       /* as a number it would lose something: 00501, +4930123, or 20 digits */
    bool too_long_for_float;
    char decimal;   /* the decimal mark that its spelling proves, if any */
    char unsure;    /* the mark in 1,234 or 1.234, which may be a decimal one or group digits */
    bool ambiguous; /* so much so that the number must not be used */
};

/* `decimal` is 0 if it is not known. The file's delimiter then says what is plausible. */
struct csv_value csv_value_of(struct str text, char decimal, char delimiter);

/* Whether a spreadsheet would run this text as a formula, once any leading apostrophes are gone. */
bool csv_is_formula(struct str text);

/* The quick test for an integer of up to 15 digits, spelt in the usual way. */
static ALWAYS_INLINE bool csv_plain_int(struct str cell, int64_t *value)
{
    uint64_t negative = *cell.ptr == '-';
    const char *digits = cell.ptr + negative;
    unsigned count = digits_count(digits);
    *value = (int64_t)((digits_value(digits, count) ^ -negative) + negative);
    return (count + negative == cell.len) & (count - 1 < 15) & ((*digits != '0') | (count == 1));
}
