/* Code points in valid UTF-8, and Python's classes and cases for them. */
#pragma once

#include <utf8proc.h>

#include "dataplane/base/buffer.h"

static inline bool utf8_is_continuation(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The code point at byte `*at`, which moves past it. */
static inline int32_t utf8_next(struct str text, size_t *at)
{
    int32_t c = (uint8_t)text.ptr[*at];
    if (c < 0x80)
        ++*at;
    else
        *at += (size_t)utf8proc_iterate((const uint8_t *)text.ptr + *at, -1, &c);
    return c;
}

/* The code point before byte `*at`, which moves back to its start. */
static inline int32_t utf8_previous(struct str text, size_t *at)
{
    while (utf8_is_continuation(text.ptr[--*at]))
        ;
    return utf8_next(text, &(size_t){*at});
}

static inline void utf8_put(struct buffer *out, int32_t c)
{
    out->len += (size_t)utf8proc_encode_char(c, (uint8_t *)buffer_reserve(out, 4));
}

/* These two take padded text. */
size_t utf8_length(struct str text);
bool utf8_is_ascii(struct str text);

/* Where code point `index` starts; the end if there are too few. */
size_t utf8_offset(struct str text, size_t index);

/* Without the white space at either end. */
struct str unicode_trim(struct str text);

bool unicode_is_space(int32_t c);
bool unicode_is_printable(int32_t c);
bool unicode_is_alpha(int32_t c);
bool unicode_is_decimal(int32_t c);
bool unicode_is_digit(int32_t c);
bool unicode_is_numeric(int32_t c);

/* 0 to 9, for a decimal digit of any script. */
int unicode_decimal_value(int32_t c);

enum letter_case {
    CASE_NONE,
    CASE_LOWER,
    CASE_UPPER,
    CASE_TITLE,
    CASE_FOLDED, /* only a case to convert to */
};

enum letter_case unicode_case(int32_t c);

/* Appends the code point at byte `*at` in another case, in which it may be several. */
void unicode_put_in_case(struct buffer *out, struct str text, size_t *at, enum letter_case to);
