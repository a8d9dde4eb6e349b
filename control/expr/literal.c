#include "control/expr/literal.h"

#include <ctype.h>
#include <errno.h>
#include <utf8proc.h>

#include "control/expr/build.h"
#include "dataplane/base/number.h"
#include "include/bounds.h"

static int base_of(struct str text)
{
    int letter = text.len > 1 && text.ptr[0] == '0' ? tolower(text.ptr[1]) : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

Expr *literal_number(struct source *source, struct str text)
{
    int base = base_of(text);
    char *digits = arena_zalloc(source->arena, text.len + 1), *end = digits, *stop;
    for (size_t i = base == 10 ? 0 : 2; i < text.len; i++)
        if (text.ptr[i] != '_' || !isalnum(text.ptr[i - 1]) || !isxdigit((uint8_t)text.ptr[i + 1]))
            *end++ = text.ptr[i];

    errno = 0;
    int64_t integer = strtoll(digits, &stop, base);
    bool is_integer = stop == end && end > digits, is_big = errno == ERANGE;
    double real;
    if (is_integer && base == 10 && digits[0] == '0' && integer)
        source_refuse(source, text.ptr,
                      "an integer cannot start with 0. For text, put it in quotes.");
    else if (is_integer && !is_big)
        return expr_int(source->arena, integer);
    else if (is_integer && base == 10)
        return expr_text(source->arena, type_mixed(source->arena, NULL), str_of(digits));
    else if (is_integer)
        source_refuse(source, text.ptr, "this integer does not fit in 64 bits.");
    else if (base == 10 && float_parse(digits, (size_t)(end - digits), &real))
        return expr_float(source->arena, real);
    else
        source_refuse(source, text.ptr, "'%.*s' is not a number. For text, put it in quotes.",
                      STR_ARGS(text));
    return expr_none(source->arena);
}

/* Takes `fewest` to `most` digits off the front of `*rest`. -1 if there are too few. */
static int64_t take_digits(struct str *rest, int base, size_t fewest, size_t most)
{
    char digits[16] = {0};
    size_t count = strspn(rest->ptr, base == 8    ? "01234567"
                                     : base == 10 ? "0123456789"
                                                  : "0123456789abcdefABCDEF");
    count = MIN(count, MIN(most, rest->len));
    memcpy(digits, rest->ptr, count);
    *rest = (struct str){rest->ptr + count, rest->len - count};
    return count < fewest ? -1 : strtoll(digits, NULL, base);
}

static char take_byte(struct str *rest)
{
    rest->len--;
    return *rest->ptr++;
}

/* Takes the escape that follows a backslash. An unknown one stands for itself, as in Python. */
static int64_t take_escape(struct str *rest, bool is_bytes)
{
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    char letter = rest->ptr[0];
    size_t hex_digits = letter == 'x'   ? 2
                        : is_bytes      ? 0
                        : letter == 'u' ? 4
                        : letter == 'U' ? 8
                                        : 0;
    if (letter >= '0' && letter <= '7')
        return take_digits(rest, 8, 1, 3);
    if (letter == 'N' && !is_bytes)
        return -1;
    if (!hex_digits && !strchr(letters, letter))
        return '\\';
    take_byte(rest);
    return hex_digits ? take_digits(rest, 16, hex_digits, hex_digits)
                      : meanings[strchr(letters, letter) - letters];
}

Expr *literal_string(struct source *source, const struct token *token, struct str part)
{
    char *text = arena_alloc(source->arena, part.len), *end = text;
    while (part.len) {
        const char *at = part.ptr;
        char byte = take_byte(&part);
        if (byte < 0 && token->is_bytes)
            source_refuse(source, at, "bytes can only hold ASCII. Write '...'.encode().");
        if (byte != '\\' || token->is_raw || !part.len) {
            *end++ = byte;
        } else if (part.ptr[0] == '\n') {
            take_byte(&part);
        } else {
            int64_t c = take_escape(&part, token->is_bytes);
            if (c < 0 || c > INT32_MAX || !utf8proc_codepoint_valid((int32_t)c))
                source_refuse(source, at,
                              "this escape is not a character. Write \\xHH, \\uHHHH or "
                              "\\UHHHHHHHH, or \\\\ for a backslash.");
            else if (token->is_bytes)
                *end++ = (char)c;
            else
                end += utf8proc_encode_char((int32_t)c, (uint8_t *)end);
        }
    }
    return expr_text(source->arena,
                     type_new(source->arena, token->is_bytes ? KIND__BYTES : KIND__STRING),
                     str_between(text, end));
}

static uint32_t take_one_of(struct str *rest, const char *choices)
{
    return rest->len && strchr(choices, rest->ptr[0]) ? (uint32_t)take_byte(rest) : 0;
}

FormatSpec *literal_format(struct source *source, const char *at, struct str text)
{
    FormatSpec *spec = ARENA_NEW(source->arena, FormatSpec);
    format_spec__init(spec);
    struct str rest = text;
    int32_t fill;
    size_t fill_length = (size_t)utf8proc_iterate((const uint8_t *)text.ptr, -1, &fill);
    if (text.len > fill_length && strchr("<>^=", text.ptr[fill_length])) {
        spec->fill = (uint32_t)fill;
        rest = (struct str){text.ptr + fill_length, text.len - fill_length};
    }
    spec->align = take_one_of(&rest, "<>^=");
    spec->sign = take_one_of(&rest, "+- ");
    spec->alternate = take_one_of(&rest, "#");
    spec->zero_padded = take_one_of(&rest, "0");
    spec->width = (uint32_t)take_digits(&rest, 10, 0, 9);
    spec->grouping = take_one_of(&rest, ",_");
    bool has_precision = take_one_of(&rest, ".");
    spec->precision = has_precision ? (int32_t)take_digits(&rest, 10, 1, 9) : -1;
    spec->presentation = take_one_of(&rest, "bdoxXeEfFgG%s");

    bool has_base = spec->presentation && strchr("boxX", (int)spec->presentation);
    if (rest.len || (has_precision && spec->precision < 0) || (has_base && spec->grouping == ',') ||
        (spec->alternate && !has_base))
        source_refuse(source, at,
                      "the format '%.*s' is not supported. Formats are constant, such as '.2f', "
                      "'>8', '05d', '#x' or ','.",
                      STR_ARGS(text));
    if (spec->width > MAX_ROW_BYTES || spec->precision > (int32_t)MAX_ROW_BYTES)
        source_refuse(source, at, "the result would be larger than the limit of %lu MiB.",
                      MAX_ROW_BYTES / MIB);
    return spec;
}
