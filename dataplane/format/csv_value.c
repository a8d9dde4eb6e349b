#include "dataplane/format/csv_value.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "dataplane/format/json_scan.h"

#define LONGEST_NUMBER 400

static bool is_word(struct str text, const char *word)
{
    return text.len == strlen(word) && strncasecmp(text.ptr, word, text.len) == 0;
}

static struct csv_value word_value(struct str text)
{
    static const char *const absent[] = {"",     "NA",   "N/A", "#N/A", "<NA>",
                                         "null", "None", "NaN", "\\N"};
    for (size_t i = 0; i < LENGTH_OF(absent); i++)
        if (is_word(text, absent[i]))
            return (struct csv_value){.kind = KIND__NULL};
    if (is_word(text, "true") || is_word(text, "false"))
        return (struct csv_value){.kind = KIND__BOOL, .integer = is_word(text, "true")};
    if (is_word(text, "inf") || is_word(text, "-inf"))
        return (struct csv_value){.kind = KIND__FLOAT,
                                  .number = *text.ptr == '-' ? -INFINITY : INFINITY};
    return (struct csv_value){.kind = KIND__STRING};
}

/* Moves the digits at the front of `*text` to `*out`, and returns how many they are. */
static size_t move_digits(struct str *text, char **out)
{
    size_t count = 0;
    while (count < text->len && isdigit((unsigned char)text->ptr[count]))
        *(*out)++ = text->ptr[count++];
    *text = (struct str){text->ptr + count, text->len - count};
    return count;
}

static bool skip_byte(struct str *text, char c)
{
    bool found = text->len && *text->ptr == c;
    *text = (struct str){text->ptr + found, text->len - found};
    return found;
}

static bool skip_text(struct str *text, struct str start)
{
    bool found = str_starts_with(*text, start);
    if (found)
        *text = (struct str){text->ptr + start.len, text->len - start.len};
    return found;
}

/* Reads a number whose decimal mark is `decimal`. Its digits may be grouped in threes, by the other
 * mark or by no-break spaces. */
static struct csv_value number_value(struct str text, char decimal)
{
    const struct csv_value other = {.kind = KIND__STRING};
    char plain[LONGEST_NUMBER + PADDING], *out = plain;
    bool plus = skip_byte(&text, '+');
    if (!plus && (skip_byte(&text, '-') || skip_text(&text, STR("\u2212"))))
        *out++ = '-';
    char *digits = out;
    size_t whole = move_digits(&text, &out);
    bool marked = false;
    while (whole) {
        if (skip_byte(&text, decimal == '.' ? ',' : '.'))
            marked = true;
        else if (!skip_text(&text, STR("\u00a0")) && !skip_text(&text, STR("\u202f")))
            break;
        if (whole > 3 || *digits == '0' || move_digits(&text, &out) != 3)
            return other;
    }

    char *whole_end = out;
    size_t fraction = 0;
    if (skip_byte(&text, decimal)) {
        marked = true;
        *out++ = '.';
        fraction = move_digits(&text, &out);
    }
    if (skip_byte(&text, 'e') || skip_byte(&text, 'E')) {
        *out++ = 'e';
        if (!skip_byte(&text, '+') && skip_byte(&text, '-'))
            *out++ = '-';
        if (!move_digits(&text, &out))
            return other;
    }
    memset(out, 0, PADDING);
    struct str number = str_between(plain, out);
    struct csv_value value = {.kind = KIND__FLOAT, .decimal = marked ? decimal : 0};
    if (text.len || !(whole + fraction) || isinf(value.number = number_as_float(number)))
        return other;
    value.code = whole > 1 && *digits == '0';
    if (out == whole_end) {
        value.too_long_for_float = !number_fits_float(number);
        if (number_as_int(number, &value.integer))
            value.kind = KIND__INT;
        value.code |= plus || value.kind != KIND__INT;
    }
    return value;
}

struct csv_value csv_value_of(struct str text, char decimal, char delimiter)
{
    if (text.len > LONGEST_NUMBER)
        return (struct csv_value){.kind = KIND__STRING};
    struct csv_value value = number_value(text, decimal ? decimal : '.');
    if (!decimal && (value.kind == KIND__STRING || value.decimal)) {
        struct csv_value european = number_value(text, ',');
        if (european.kind != KIND__STRING && value.kind != KIND__STRING) {
            value.decimal = 0;
            value.unsure = value.kind == KIND__INT ? ',' : '.';
            value.ambiguous = value.unsure == ',' || delimiter == ';';
        } else if (european.kind != KIND__STRING && delimiter != ',') {
            value = european;
        }
    }
    return value.kind == KIND__STRING ? word_value(text) : value;
}

bool csv_is_formula(struct str text)
{
    while (skip_byte(&text, '\''))
        ;
    return text.len > 1 && *text.ptr && strchr("=+-@\t\r", *text.ptr) &&
           (text.len > LONGEST_NUMBER || number_value(text, '.').kind == KIND__STRING);
}
