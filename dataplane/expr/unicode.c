#include "dataplane/expr/unicode.h"

#define HIGH_BITS 0x8080808080808080
#define LONGEST_MAPPING 4

#define DOTTED_CAPITAL_I 0x130
#define CAPITAL_SIGMA 0x3a3
#define FINAL_SIGMA 0x3c2

#define IN(category) (1U << UTF8PROC_CATEGORY_##category)

static bool is_in(int32_t c, uint32_t categories)
{
    return categories >> utf8proc_category(c) & 1;
}

/* The eight bytes at `at`, with zeros for those past the end. */
static uint64_t word_at(struct str text, size_t at)
{
    return load_u64(text.ptr + at) & UINT64_MAX >> 8 * (8 - MIN(text.len - at, 8));
}

size_t utf8_length(struct str text)
{
    size_t length = text.len;
    for (size_t at = 0; at < text.len; at += 8) {
        uint64_t word = word_at(text, at);
        length -= (size_t)__builtin_popcountll(word & ~(word << 1) & HIGH_BITS);
    }
    return length;
}

bool utf8_is_ascii(struct str text)
{
    uint64_t seen = 0;
    for (size_t at = 0; at < text.len; at += 8)
        seen |= word_at(text, at);
    return !(seen & HIGH_BITS);
}

size_t utf8_offset(struct str text, size_t index)
{
    size_t at = 0;
    for (; at < text.len; at++)
        if (!utf8_is_continuation(text.ptr[at]) && index-- == 0)
            break;
    return at;
}

struct str unicode_trim(struct str text)
{
    size_t start = 0, end = text.len;
    for (size_t at = start; at < end && unicode_is_space(utf8_next(text, &at));)
        start = at;
    for (size_t at = end; at > start && unicode_is_space(utf8_previous(text, &at));)
        end = at;
    return (struct str){text.ptr + start, end - start};
}

bool unicode_is_space(int32_t c)
{
    if (c < 0x80)
        return (c >= '\t' && c <= '\r') || (c >= 0x1c && c <= ' ');
    return c == 0x85 || is_in(c, IN(ZS) | IN(ZL) | IN(ZP));
}

bool unicode_is_printable(int32_t c)
{
    return c == ' ' || !is_in(c, IN(CC) | IN(CF) | IN(CO) | IN(CN) | IN(ZS) | IN(ZL) | IN(ZP));
}

bool unicode_is_alpha(int32_t c)
{
    return is_in(c, IN(LU) | IN(LL) | IN(LT) | IN(LM) | IN(LO));
}

bool unicode_is_decimal(int32_t c)
{
    return c < 0x80 ? c >= '0' && c <= '9' : is_in(c, IN(ND));
}

static size_t decompose(int32_t c, utf8proc_option_t how, int32_t parts[LONGEST_MAPPING])
{
    return (size_t)utf8proc_decompose_char(c, parts, LONGEST_MAPPING, how, NULL);
}

bool unicode_is_digit(int32_t c)
{
    int32_t parts[LONGEST_MAPPING];
    /* Raised, lowered and circled digits decompose to one plain digit. */
    if (c >= 0x80 && is_in(c, IN(NO)) &&
        decompose(c, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT, parts) == 1)
        c = parts[0];
    return unicode_is_decimal(c);
}

bool unicode_is_numeric(int32_t c)
{
    return is_in(c, IN(ND) | IN(NL) | IN(NO));
}

int unicode_decimal_value(int32_t c)
{
    /* Unicode promises that decimal digits come in runs from 0 to 9. */
    int32_t first = c;
    while (unicode_is_decimal(first - 1))
        first--;
    return (c - first) % 10;
}

enum letter_case unicode_case(int32_t c)
{
    if (is_in(c, IN(LT)))
        return CASE_TITLE;
    if (is_in(c, IN(LU)) || utf8proc_tolower(c) != c)
        return CASE_UPPER;
    return is_in(c, IN(LL)) || utf8proc_toupper(c) != c ? CASE_LOWER : CASE_NONE;
}

static bool is_case_ignorable(int32_t c)
{
    return c == '\'' || c == '.' || c == ':' || c == 0xb7 || c == 0x2019 ||
           is_in(c, IN(MN) | IN(ME) | IN(CF) | IN(LM) | IN(SK));
}

/* Whether a cased letter comes next in one direction from byte `at`. */
static bool word_goes_on(struct str text, size_t at, bool forwards)
{
    while (forwards ? at < text.len : at > 0) {
        int32_t c = forwards ? utf8_next(text, &at) : utf8_previous(text, &at);
        if (!is_case_ignorable(c))
            return unicode_case(c) != CASE_NONE;
    }
    return false;
}

/*
 * utf8proc maps one code point to one, except in folding. The letters that grow in another case
 * (ß, the ligatures, İ) grow as they do when folded, so that gives the rest.
 */
static bool grows(int32_t c, enum letter_case to)
{
    switch (to) {
    case CASE_LOWER:
        return c == DOTTED_CAPITAL_I;
    case CASE_UPPER:
        return unicode_case(c) != CASE_UPPER;
    case CASE_TITLE:
        return unicode_case(c) == CASE_LOWER && !is_in(utf8proc_totitle(c), IN(LT));
    default:
        return true;
    }
}

void unicode_put_in_case(struct buffer *out, struct str text, size_t *at, enum letter_case to)
{
    size_t start = *at;
    int32_t c = utf8_next(text, at), parts[LONGEST_MAPPING];
    size_t count = grows(c, to) ? decompose(c, UTF8PROC_CASEFOLD, parts) : 0;
    if (count <= 1 && to != CASE_FOLDED) {
        bool is_final = c == CAPITAL_SIGMA && to == CASE_LOWER &&
                        word_goes_on(text, start, false) && !word_goes_on(text, *at, true);
        parts[0] = is_final ? FINAL_SIGMA : c;
        count = 1;
    }
    for (size_t i = 0; i < count; i++) {
        if (to == CASE_UPPER)
            parts[i] = utf8proc_toupper(parts[i]);
        else if (to == CASE_TITLE && i == 0)
            parts[i] = utf8proc_totitle(parts[i]);
        else if (to == CASE_LOWER)
            parts[i] = utf8proc_tolower(parts[i]);
        utf8_put(out, parts[i]);
    }
}
