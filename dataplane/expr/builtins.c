/* Python's built-in conversions, and its reductions of a list. */
#include <ctype.h>
#include <math.h>

#include "dataplane/base/number.h"
#include "dataplane/expr/builtins.h"
#include "dataplane/expr/unicode.h"

static struct value to_str(struct call *call, const struct value *args)
{
    if (args[0].kind == VALUE_STR)
        return args[0];
    value_put_str(call_text(call), args[0]);
    return call_text_value(call, VALUE_STR);
}

static struct value to_repr(struct call *call, const struct value *args)
{
    value_put_repr(call_text(call), args[0]);
    return call_text_value(call, VALUE_STR);
}

static struct value to_character(struct call *call, const struct value *args)
{
    int64_t c = args[0].integer;
    if (c < 0 || c > 0x10ffff)
        return call_fail(call, "chr() arg not in range(0x110000)");
    if (!utf8proc_codepoint_valid((int32_t)c))
        return call_fail(call, "chr(%ld) is a surrogate, which UTF-8 cannot hold", c);
    utf8_put(call_text(call), (int32_t)c);
    return call_text_value(call, VALUE_STR);
}

static struct value to_code_point(struct call *call, const struct value *args)
{
    if (args[0].kind == VALUE_BYTES && args[0].text.len == 1)
        return int_value((uint8_t)args[0].text.ptr[0]);
    if (args[0].kind == VALUE_STR && utf8_length(args[0].text) == 1)
        return int_value(utf8_next(args[0].text, &(size_t){0}));
    return call_fail(call, "ord() expected a character, but got %s", call_quote(call, args[0]));
}

/* A value, and then the names of types. */
static struct value is_instance(struct call *call, const struct value *args)
{
    struct str type = str_of(value_type_name(args[0]));
    for (size_t i = 1; i < call->arg_count; i++)
        if (str_equal(args[i].text, type) ||
            (args[0].kind == VALUE_BOOL && str_equal(args[i].text, STR("int"))))
            return bool_value(true);
    return bool_value(false);
}

/*
 * The text of a number in lower-case ASCII, without the space around it or the underscores between
 * its digits. Whatever else it holds stays wrong. It ends in NUL.
 */
static struct str plain_numeral(struct call *call, struct value value, int (*is_digit)(int))
{
    struct buffer *out = call_text(call);
    bool readable = value.kind == VALUE_STR || utf8_is_ascii(value.text);
    struct str text = readable ? unicode_trim(value.text) : STR_EMPTY;
    for (size_t at = 0; at < text.len;) {
        int32_t c = utf8_next(text, &at);
        if (c >= 0x80)
            c = unicode_is_decimal(c) ? '0' + unicode_decimal_value(c) : '?';
        bool separates = c == '_' && out->len && is_digit(out->data[out->len - 1]) &&
                         at < text.len && (is_digit(text.ptr[at] & 0x7f) || text.ptr[at] < 0);
        if (!separates)
            buffer_put(out, (char)tolower(c));
    }
    *buffer_reserve(out, 1) = '\0';
    return buffer_view(out);
}

/* Too large for any base, if it is no digit. */
static int digit_value(char c)
{
    return isdigit(c) ? c - '0' : islower(c) ? c - 'a' + 10 : 36;
}

/* With a `modulus` that is not 0, gives the remainder, and the number may have any length. */
static struct value parse_int(struct call *call, struct value text, int64_t base, int64_t modulus)
{
    if (!value_is_text(text))
        return call_fail(call, "int() can't convert non-string with explicit base");
    if (base < 2 || base > 36)
        return call_fail(call, "int() base must be >= 2 and <= 36");
    struct str numeral = plain_numeral(call, text, isalnum);
    const char *p = numeral.ptr, *end = p + numeral.len;
    bool negative = *p == '-';
    p += *p == '-' || *p == '+';
    if (p[0] == '0' && base == (p[1] == 'x' ? 16 : p[1] == 'o' ? 8 : p[1] == 'b' ? 2 : 0))
        p += 2;
    bool valid = p < end;
    __int128 result = 0;
    for (; p < end; p++) {
        int digit = digit_value(*p);
        valid &= digit < base;
        result = result * base + digit;
        if (UNLIKELY(result >> 120)) /* another digit might not fit */
            result = modulus ? result % modulus : (__int128)1 << 64;
    }
    if (!valid)
        return call_fail(call, "invalid literal for int() with base %ld: %s", base,
                         call_quote(call, text));
    result = negative ? -result : result;
    if (modulus)
        result = (result % modulus + modulus) % modulus;
    if (result == (int64_t)result)
        return int_value((int64_t)result);
    return call_fail(call, INT_OVERFLOW_MESSAGE "%s",
                     base == 16 ? ". For a remainder, write int(text, 16) % n in one piece" : "");
}

struct value builtin_int_of_number(struct call *call, struct value number, double (*whole)(double))
{
    if (value_is_int(number))
        return int_value(number.integer);
    if (!value_is_number(number))
        return call_fail(call, "must be real number, not %s", value_type_name(number));
    if (number.kind == VALUE_BIG_INT)
        return call_fail(call, INT_OVERFLOW_MESSAGE);
    double real = whole(number.real);
    if (!isfinite(real))
        return call_fail(call, "cannot convert float %s to integer",
                         isnan(real) ? "NaN" : "infinity");
    return real >= -0x1p63 && real < 0x1p63 ? int_value((int64_t)real)
                                            : call_fail(call, INT_OVERFLOW_MESSAGE);
}

static struct value to_int(struct call *call, const struct value *args)
{
    if (value_is_text(args[0]) || call->arg_count > 1)
        return parse_int(call, args[0], call->arg_count > 1 ? args[1].integer : 10, 0);
    return builtin_int_of_number(call, args[0], trunc);
}

/* int(hash.hexdigest(), 16), for a JSON column. */
static struct value int_of_hash(struct call *call, const struct value *args)
{
    struct str hex = args[0].text;
    size_t size = 2 * hex.len, first = size - 1;
    char *digits = arena_zalloc(call->frame->arena, size);
    for (size_t i = 0; i < hex.len; i++) {
        int carry = digit_value(hex.ptr[i]);
        for (size_t at = size; at > first || carry; carry /= 10) {
            carry += 16 * digits[--at];
            digits[at] = (char)(carry % 10);
            first = MIN(first, at);
        }
    }
    for (size_t at = first; at < size; at++)
        digits[at] += '0';
    return (struct value){VALUE_BIG_INT, .text = {digits + first, size - first}};
}

/* int(text, base) % modulus. */
static struct value int_modulo(struct call *call, const struct value *args)
{
    return args[2].integer ? parse_int(call, args[0], args[1].integer, args[2].integer)
                           : call_fail(call, "integer modulo by zero");
}

struct value builtin_float_of_number(struct call *call, struct value number)
{
    if (!value_is_number(number))
        return call_fail(call, "must be real number, not %s", value_type_name(number));
    double real = value_as_float(number);
    if (number.kind == VALUE_BIG_INT && isinf(real))
        return call_fail(call, "int too large to convert to float");
    return float_value(real);
}

static struct value to_float(struct call *call, const struct value *args)
{
    if (!value_is_text(args[0]))
        return builtin_float_of_number(call, args[0]);
    struct str numeral = plain_numeral(call, args[0], isdigit);
    /* float_parse() takes no plus sign, and unlike Python it takes "nan(1)". */
    size_t plus = numeral.ptr[0] == '+' && numeral.ptr[1] != '-';
    double real;
    if (str_ends_with(numeral, STR(")")) ||
        !float_parse(numeral.ptr + plus, numeral.len - plus, &real))
        return call_fail(call, "could not convert string to float: %s", call_quote(call, args[0]));
    return float_value(real);
}

static struct value round_int(struct call *call, int64_t value, int64_t digits)
{
    __int128 unit = 1;
    for (int64_t i = MAX(digits, -20); i < 0; i++)
        unit *= 10;
    __int128 remainder = (value % unit + unit) % unit, result = value - remainder;
    if (2 * remainder + (result / unit & 1) > unit)
        result += unit;
    return result == (int64_t)result ? int_value((int64_t)result)
                                     : call_fail(call, INT_OVERFLOW_MESSAGE);
}

bool builtin_round_scaled(double value, int64_t digits, double *whole, double *scale)
{
    const int exact_powers = 22;
    if (digits < 0 || digits > exact_powers)
        return false;
    for (*scale = 1; digits; digits--)
        *scale *= 10;
    double scaled = value * *scale;
    *whole = rint(scaled);
    /* Scaling may round to a tie, though never across one. What it lost says which way to go. */
    if (fabs(scaled - *whole) == 0.5) {
        double lost = fma(value, *scale, -scaled);
        *whole = lost > 0 ? ceil(scaled) : lost < 0 ? floor(scaled) : *whole;
    }
    return fabs(scaled) < 0x1p52;
}

static struct value round_float(struct call *call, double value, int64_t digits)
{
    const int smallest_digit = 323, largest_digit = 308;
    double whole, scale;
    if (builtin_round_scaled(value, digits, &whole, &scale))
        return float_value(whole / scale);
    if (!isfinite(value) || digits > smallest_digit)
        return float_value(value);
    if (digits < -largest_digit)
        return float_value(copysign(0, value));
    if (digits < 0) {
        whole = copysign(value - remainder(value, pow(10, (double)-digits)), value);
        return isinf(whole) ? call_fail(call, "rounded value too large to represent")
                            : float_value(whole);
    }
    struct buffer *text = call_text(call);
    buffer_printf(text, "%.*f", (int)digits, value);
    float_parse(text->data, text->len, &value);
    return float_value(value);
}

static struct value round_number(struct call *call, const struct value *args)
{
    if (call->arg_count > 1 && args[0].kind == VALUE_FLOAT)
        return round_float(call, args[0].real, args[1].integer);
    if (call->arg_count > 1 && value_is_int(args[0]))
        return round_int(call, args[0].integer, args[1].integer);
    return builtin_int_of_number(call, args[0], rint);
}

enum order builtin_order(struct call *call, char symbol, struct value a, struct value b)
{
    enum order order = value_compare(a, b);
    if (order != ORDER_INCOMPARABLE && a.kind != VALUE_NONE && a.kind != VALUE_DICT)
        return order;
    call_fail(call, "'%c' not supported between instances of '%s' and '%s'", symbol,
              value_type_name(a), value_type_name(b));
    return ORDER_INCOMPARABLE;
}

/* The index of the first item that no other beats. The variant is the order in which one does. */
static struct value extreme_index(struct call *call, const struct value *list)
{
    bool is_min = call->kernel->variant == ORDER_LESS;
    if (!list->count)
        return call_fail(call, "%s() arg is an empty sequence", is_min ? "min" : "max");
    size_t best = 0;
    for (size_t i = 1; i < list->count; i++) {
        enum order order =
            builtin_order(call, is_min ? '<' : '>', list->items[i], list->items[best]);
        if (order == ORDER_INCOMPARABLE)
            return NONE;
        if ((int)order == call->kernel->variant)
            best = i;
    }
    return int_value((int64_t)best);
}

/* Of one list, or of several arguments. */
static struct value extreme(struct call *call, const struct value *args)
{
    struct value list = call->arg_count > 1 ? list_value(args, call->arg_count) : args[0];
    struct value index = extreme_index(call, &list);
    return index.kind == VALUE_NONE ? NONE : list.items[index.integer];
}

/* Integers are judged by their total. From the first float on, the sum is a float. */
static struct value sum(struct call *call, const struct value *args)
{
    __int128 whole = 0;
    double real = 0;
    bool is_real = false;
    for (size_t i = 0; i < args[0].count; i++) {
        struct value item = args[0].items[i];
        if (!value_is_number(item))
            return call_fail(call, "unsupported operand type(s) for +: '%s' and '%s'",
                             is_real ? "float" : "int", value_type_name(item));
        if (item.kind == VALUE_BIG_INT)
            return call_fail(call, INT_OVERFLOW_MESSAGE);
        if (is_real || item.kind == VALUE_FLOAT) {
            real = (is_real ? real : (double)whole) + value_as_float(item);
            is_real = true;
        } else {
            whole += item.integer;
        }
    }
    if (is_real)
        return float_value(real);
    return whole == (int64_t)whole ? int_value((int64_t)whole)
                                   : call_fail(call, INT_OVERFLOW_MESSAGE);
}

/* any() looks for an item that is true, and all() for one that is false. */
static struct value quantify(struct call *call, const struct value *args)
{
    bool sought = call->kernel->variant;
    for (size_t i = 0; i < args[0].count; i++)
        if (value_truth(args[0].items[i]) == sought)
            return bool_value(sought);
    return bool_value(!sought);
}

const struct kernel builtin_kernels[] = {
    {"str", .row = to_str},
    {"repr", .row = to_repr},
    {"chr", .row = to_character},
    {"ord", .row = to_code_point},
    {"isinstance", .row = is_instance},
    {"int", .row = to_int},
    {"int_of_hash", .row = int_of_hash},
    {"int_modulo", .row = int_modulo},
    {"float", .row = to_float},
    {"round", .row = round_number},
    {"min", .row = extreme, .variant = ORDER_LESS},
    {"max", .row = extreme, .variant = ORDER_GREATER},
    {"min_index", .row = extreme_index, .variant = ORDER_LESS},
    {"max_index", .row = extreme_index, .variant = ORDER_GREATER},
    {"sum", .row = sum},
    {"any", .row = quantify, .variant = true},
    {"all", .row = quantify, .variant = false},
    {0},
};
