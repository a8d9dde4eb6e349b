/*
 * JSON's tokens: the one place that says what is valid. Inline, so that each user gets them for
 * its own instruction set.
 *
 * A record is padded and followed by a control character, which ends every token, so nothing here
 * checks bounds. Each function returns the place after what it scanned, or NULL for a syntax error.
 */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/number.h"
#include "dataplane/base/utf8.h"
#include "include/bounds.h"

struct json_scanner {
    const char *end;     /* of the record */
    struct arena *arena; /* for strings with escapes */
    const char *error;
    const char *error_at;
};

static ALWAYS_INLINE const char *scan_fail(struct json_scanner *s, const char *at,
                                           const char *error)
{
    s->error = error;
    s->error_at = at;
    return NULL;
}

static ALWAYS_INLINE const char *scan_space(const struct json_scanner *s, const char *p)
{
    while ((uint8_t)*p <= ' ' &&
           (LIKELY(*p == ' ') || (p < s->end && (*p == '\t' || *p == '\n' || *p == '\r'))))
        p++;
    return p;
}

static ALWAYS_INLINE uint64_t block_text_stops(block bytes)
{
    /* Flipping one bit puts the quote next to the control characters, so one comparison finds both.
     */
    return BLOCK_LESS(bytes ^ 2, block_of(' ' + 1)) | block_match(bytes, '\\');
}

/* The first quote, backslash, control character or non-ASCII byte. */
static ALWAYS_INLINE const char *scan_plain_text(const char *p)
{
    for (;; p += BLOCK_BYTES) {
        uint64_t stops = block_text_stops(block_load(p));
        if (LIKELY(stops))
            return p + mask_first(stops);
    }
}

/* What a backslash and this byte stand for, or 0. */
extern const char json_short_escapes[256];

/* Returns the length of the \u escape, or pair of them, at `p`; 0 if there is no valid one. */
unsigned json_unicode_escape(const char *p, uint32_t *code_point);

/* A valid string's contents, without its escapes. */
struct str json_unescape(struct arena *arena, struct str escaped);

/* The first quote, backslash or control character. */
static ALWAYS_INLINE const char *scan_unicode_text(struct json_scanner *s, const char *p)
{
    for (;; p += utf8_block_advance(p)) {
        block bytes = block_load(p);
        uint64_t stops = block_text_stops(bytes) & ~block_non_ascii(bytes);
        uint64_t errors = utf8_block_errors(p) & (stops ^ (stops - 1));
        if (UNLIKELY(errors))
            return scan_fail(s, p + mask_first(errors), "invalid UTF-8");
        if (stops)
            return p + mask_first(stops);
    }
}

static NOINLINE __attribute__((unused)) const char *
scan_string_rest(struct json_scanner *s, const char *start, const char *p, struct str *text)
{
    bool escaped = false;
    while (*p != '"') {
        if (*p == '\\') {
            uint32_t code_point;
            unsigned length =
                json_short_escapes[(uint8_t)p[1]] ? 2 : json_unicode_escape(p, &code_point);
            if (UNLIKELY(!length))
                return scan_fail(s, p, "invalid escape");
            p = scan_plain_text(p + length);
            escaped = true;
        } else if (UNLIKELY((uint8_t)*p < ' ')) {
            return scan_fail(s, p,
                             p < s->end ? "control character in a string" : "unclosed string");
        } else if (UNLIKELY(!(p = scan_unicode_text(s, p)))) {
            return NULL;
        }
    }
    if (text)
        *text = escaped ? json_unescape(s->arena, str_between(start, p)) : str_between(start, p);
    return p + 1;
}

/* `p` is at the opening quote. `text` may be NULL. */
static ALWAYS_INLINE const char *scan_string(struct json_scanner *s, const char *p,
                                             struct str *text)
{
    const char *stop = scan_plain_text(++p);
    if (UNLIKELY(*stop != '"'))
        return scan_string_rest(s, p, stop, text);
    if (text)
        *text = str_between(p, stop);
    return stop + 1;
}

static ALWAYS_INLINE bool continues_number(char c)
{
    return (c == '.') | ((c | 0x20) == 'e');
}

static ALWAYS_INLINE const char *scan_digits(const char *p)
{
    unsigned count;
    do {
        count = digits_count(p);
        p += count;
    } while (UNLIKELY(count == 16));
    return p;
}

/* `*integral`: it is written with neither a fraction nor an exponent. */
static ALWAYS_INLINE const char *scan_number(struct json_scanner *s, const char *p, bool *integral)
{
    const char *start = p + (*p == '-');
    p = scan_digits(start);
    if (UNLIKELY(p == start))
        return scan_fail(s, p, "expected a value");
    if (UNLIKELY((*start == '0') & (p > start + 1)))
        return scan_fail(s, start, "a number with a leading zero");
    *integral = !continues_number(*p);
    if (*integral)
        return p;
    if (*p == '.') {
        start = p + 1;
        p = scan_digits(start);
    }
    if (UNLIKELY((*p | 0x20) == 'e') && p > start) {
        start = p + 1 + (p[1] == '-' || p[1] == '+');
        p = scan_digits(start);
    }
    return LIKELY(p > start) ? p : scan_fail(s, p, "expected a digit");
}

/* The value of an integral number that scan_number() accepted, if it fits. */
static ALWAYS_INLINE bool number_as_int(struct str text, int64_t *value)
{
    bool negative = *text.ptr == '-';
    const char *digits = text.ptr + negative;
    size_t count = text.len - negative;
    uint64_t size;
    if (LIKELY(count <= 16)) {
        size = digits_value(digits, (unsigned)count);
    } else {
        if (count > 19)
            return false;
        size = digits_value(digits, (unsigned)count - 16) * 10000000000000000 +
               digits_value(digits + count - 16, 16);
        if (size > (uint64_t)INT64_MAX + negative)
            return false;
    }
    *value = (int64_t)(negative ? -size : size);
    return true;
}

/* The nearest float to a number that scan_number() accepted; infinity if it is too large. */
static ALWAYS_INLINE double number_as_float(struct str text)
{
    static const uint64_t powers_of_ten[] = {
        1,           10,           100,           1000,           10000,
        100000,      1000000,      10000000,      100000000,      1000000000,
        10000000000, 100000000000, 1000000000000, 10000000000000, 100000000000000};
    bool negative = *text.ptr == '-';
    const char *whole = text.ptr + negative;
    unsigned whole_count = digits_count(whole);
    const char *fraction = whole + whole_count + (whole[whole_count] == '.');
    unsigned fraction_count = digits_count(fraction);
    double value;
    /* Up to 15 digits and their scale are both exact, so one division rounds correctly. */
    if (whole_count + fraction_count <= 15 && fraction + fraction_count == text.ptr + text.len) {
        uint64_t scale = powers_of_ten[fraction_count];
        uint64_t digits =
            digits_value(whole, whole_count) * scale + digits_value(fraction, fraction_count);
        value = (double)(int64_t)digits / (double)(int64_t)scale;
        return negative ? -value : value;
    }
    return float_parse(text.ptr, text.len, &value) ? value : __builtin_inf();
}

/* Whether a float holds this integral number with all of its digits. */
static inline bool number_fits_float(struct str text)
{
    int64_t value;
    return text.len <= 15 ||
           (number_as_int(text, &value) && value >= -(1LL << 53) && value <= 1LL << 53);
}

static ALWAYS_INLINE bool at_null(const char *p)
{
    return memcmp(p, "null", 4) == 0;
}

/* NULL says only "neither true nor false". */
static ALWAYS_INLINE const char *scan_bool(const char *p, uint8_t *value)
{
    bool is_true = load_u32(p) == load_u32("true");
    bool is_false = (load_u32(p + 1) == load_u32("alse")) & (*p == 'f');
    *value = is_true;
    return (is_true | is_false) ? p + 5 - is_true : NULL;
}

/* From a member's name to its value. */
static ALWAYS_INLINE const char *scan_key(struct json_scanner *s, const char *p, struct str *key)
{
    if (UNLIKELY(*p != '"'))
        return scan_fail(s, p, "expected a name in double quotes");
    if (UNLIKELY(!(p = scan_string(s, p, key))))
        return NULL;
    if (UNLIKELY(*p != ':') && *(p = scan_space(s, p)) != ':')
        return scan_fail(s, p, "expected ':'");
    return scan_space(s, p + 1);
}

/*
 * These two step through an object or an array:
 *
 *     for (p = scan_open(s, p, '}', &more); p && more; p = scan_next(s, p, '}', &more))
 *
 * scan_next() passes a NULL `p` on, so the body needs no check after its last call.
 */
static ALWAYS_INLINE const char *scan_open(struct json_scanner *s, const char *p, char close,
                                           bool *more)
{
    p = scan_space(s, p + 1);
    *more = *p != close;
    return *more ? p : p + 1;
}

static ALWAYS_INLINE const char *scan_next(struct json_scanner *s, const char *p, char close,
                                           bool *more)
{
    if (UNLIKELY(!p))
        return NULL;
    p = scan_space(s, p);
    *more = *p == ',';
    if (*more)
        return scan_space(s, p + 1);
    if (LIKELY(*p == close))
        return p + 1;
    return scan_fail(s, p, close == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
}

static const char *scan_container(struct json_scanner *s, const char *p, unsigned depth);

/* Validates any value. `depth` counts the containers around it. */
static ALWAYS_INLINE const char *scan_value(struct json_scanner *s, const char *p, unsigned depth)
{
    if (*p == '"')
        return scan_string(s, p, NULL);
    if (*p <= '9') {
        bool integral;
        return scan_number(s, p, &integral);
    }
    if ((*p | 0x20) == '{')
        return scan_container(s, p, depth);
    uint8_t truth;
    const char *end = at_null(p) ? p + 4 : scan_bool(p, &truth);
    return end ? end : scan_fail(s, p, "expected a value");
}

#define SCAN_TOO_DEEP "nested too deeply"

static NOINLINE __attribute__((unused)) const char *scan_container(struct json_scanner *s,
                                                                   const char *p, unsigned depth)
{
    if (UNLIKELY(depth >= MAX_NESTING))
        return scan_fail(s, p, SCAN_TOO_DEEP);
    bool more;
    if (*p == '[') {
        for (p = scan_open(s, p, ']', &more); p && more; p = scan_next(s, p, ']', &more))
            p = scan_value(s, p, depth + 1);
        return p;
    }
    for (p = scan_open(s, p, '}', &more); p && more; p = scan_next(s, p, '}', &more))
        if ((p = scan_key(s, p, NULL)))
            p = scan_value(s, p, depth + 1);
    return p;
}

/* Whether the record is one valid value. */
static inline bool scan_record(struct json_scanner *s, struct str record)
{
    s->end = record.ptr + record.len;
    const char *p = scan_value(s, scan_space(s, record.ptr), 0);
    if (p && (p = scan_space(s, p)) != s->end)
        p = scan_fail(s, p, "text after the end of the value");
    return p != NULL;
}
