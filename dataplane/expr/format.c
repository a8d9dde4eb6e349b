/* A value in an f-string's field, laid out by its format specification. */
#include <ctype.h>
#include <math.h>

#include "dataplane/expr/builtins.h"
#include "dataplane/expr/unicode.h"

/* A formatted value before its padding. */
struct field {
    bool is_number;
    char prefix[4];    /* the sign and the base */
    struct str digits; /* the whole part of a number, which may be grouped */
    size_t group;      /* digits in a group */
    struct str rest;
};

static bool is_one_of(uint32_t presentation, const char *letters)
{
    return presentation && strchr(letters, (int)presentation);
}

static void put_fill(struct buffer *out, uint32_t fill, size_t count)
{
    while (count--)
        utf8_put(out, (int32_t)fill);
}

static size_t grouped_length(const FormatSpec *spec, const struct field *field, size_t digits)
{
    return digits + (spec->grouping && digits ? (digits - 1) / field->group : 0);
}

static struct value lay_out(struct call *call, const struct field *field)
{
    const FormatSpec *spec = call->expr->format;
    uint32_t fill = spec->fill ? spec->fill : spec->zero_padded ? '0' : ' ';
    uint32_t align = spec->align         ? spec->align
                     : !field->is_number ? '<'
                     : spec->zero_padded ? '='
                                         : '>';
    size_t others = strlen(field->prefix) + utf8_length(field->rest);
    size_t digits = field->digits.len;
    /* Leading zeros are grouped like any other digit. */
    while (digits && fill == '0' && align == '=' &&
           others + grouped_length(spec, field, digits) < spec->width)
        digits++;
    size_t length = others + grouped_length(spec, field, digits);
    size_t missing = spec->width > length ? spec->width - length : 0;
    size_t before = align == '>' ? missing : align == '^' ? missing / 2 : 0;
    size_t inside = align == '=' ? missing : 0;

    struct buffer *out = call_text(call);
    put_fill(out, fill, before);
    buffer_append(out, str_of(field->prefix));
    put_fill(out, fill, inside);
    for (size_t left = digits; left; left--) {
        buffer_put(out,
                   left > field->digits.len ? '0' : field->digits.ptr[field->digits.len - left]);
        if (spec->grouping && left > 1 && (left - 1) % field->group == 0)
            buffer_put(out, (char)spec->grouping);
    }
    buffer_append(out, field->rest);
    put_fill(out, fill, missing - before - inside);
    return call_text_value(call, VALUE_STR);
}

static struct field number_field(const FormatSpec *spec, bool negative)
{
    struct field field = {.is_number = true, .group = 3, .rest = STR_EMPTY};
    field.prefix[0] = (char)(negative ? '-' : spec->sign == '-' ? 0 : spec->sign);
    return field;
}

static struct value format_int(struct call *call, struct value value)
{
    const FormatSpec *spec = call->expr->format;
    uint32_t letter = spec->presentation;
    unsigned base = letter == 'b' ? 2 : letter == 'o' ? 8 : is_one_of(letter, "xX") ? 16 : 10;
    if (spec->precision >= 0)
        return call_fail(call, "Precision not allowed in integer format specifier");
    if (value.kind == VALUE_BIG_INT) {
        bool negative = value.text.ptr[0] == '-';
        struct field field = number_field(spec, negative);
        field.digits = (struct str){value.text.ptr + negative, value.text.len - negative};
        return base == 10 ? lay_out(call, &field) : call_fail(call, INT_OVERFLOW_MESSAGE);
    }

    struct field field = number_field(spec, value.integer < 0);
    field.group = base == 10 ? 3 : 4;
    if (spec->alternate && base != 10)
        memcpy(strchr(field.prefix, '\0'), (char[]){'0', (char)letter}, 2);
    char digits[64], *end = digits + sizeof digits, *start = end;
    uint64_t size = value.integer < 0 ? -(uint64_t)value.integer : (uint64_t)value.integer;
    do
        *--start = (letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[size % base];
    while (size /= base);
    field.digits = str_between(start, end);
    return lay_out(call, &field);
}

/* Like `g`, but a whole number keeps ".0", and so turns scientific one digit sooner. */
static void put_general(struct buffer *out, double size, int precision)
{
    precision = MAX(precision, 1);
    buffer_printf(out, "%.*e", precision - 1, size);
    char *mark = strchr(out->data, 'e');
    long exponent = strtol(mark + 1, NULL, 10);
    if (exponent == precision - 1) {
        while (mark[-1] == '0' && mark > out->data + 1)
            mark--;
        buffer_commit(out, mark - (mark[-1] == '.'));
        buffer_printf(out, "e+%02ld", exponent);
        return;
    }
    out->len = 0;
    buffer_printf(out, "%.*g", precision, size);
    if (!strpbrk(out->data, ".e"))
        buffer_append(out, STR(".0"));
}

static void put_fixed(struct buffer *out, double size, int precision)
{
    double whole, scale;
    if (!builtin_round_scaled(size, precision, &whole, &scale) || scale > FLOAT_EXACT_LIMIT) {
        buffer_printf(out, "%.*f", precision, size);
        return;
    }
    int64_t units = (int64_t)whole, one = (int64_t)scale;
    value_put_repr(out, int_value(units / one));
    if (precision) {
        /* A leading 1 keeps the fraction's zeros, and then makes way for the point. */
        size_t point = out->len;
        value_put_repr(out, int_value(one + units % one));
        out->data[point] = '.';
    }
}

static void put_float(struct buffer *out, const FormatSpec *spec, double size)
{
    int precision = spec->precision < 0 ? 6 : spec->precision;
    if (!isfinite(size) || (!spec->presentation && spec->precision < 0))
        value_put_repr(out, float_value(size));
    else if (!spec->presentation)
        put_general(out, size, precision);
    else if (is_one_of(spec->presentation, "eE"))
        buffer_printf(out, "%.*e", precision, size);
    else if (is_one_of(spec->presentation, "gG"))
        buffer_printf(out, "%.*g", precision, size);
    else
        put_fixed(out, size, precision);
}

static struct value format_float(struct call *call, double value)
{
    const FormatSpec *spec = call->expr->format;
    struct buffer *out = call_text(call);
    put_float(out, spec, fabs(value) * (spec->presentation == '%' ? 100 : 1));
    if (spec->presentation == '%')
        buffer_put(out, '%');
    char *text = arena_string(call->frame->arena, buffer_view(out));
    for (char *p = text; *p && is_one_of(spec->presentation, "EFG"); p++)
        *p = (char)toupper(*p);
    struct field field = number_field(spec, signbit(value) && !isnan(value));
    field.digits = (struct str){text, strspn(text, "0123456789")};
    field.rest = str_of(text + field.digits.len);
    return lay_out(call, &field);
}

static struct value format_str(struct call *call, struct str text)
{
    const FormatSpec *spec = call->expr->format;
    if (spec->sign || spec->alternate || spec->grouping || spec->align == '=')
        return call_fail(call, "this format specifier is for numbers, not for 'str'");
    if (spec->precision >= 0)
        text.len = utf8_offset(text, (size_t)spec->precision);
    return lay_out(call, &(struct field){.group = 1, .rest = text});
}

static struct value format(struct call *call, const struct value *args)
{
    struct value value = args[0];
    uint32_t letter = call->expr->format->presentation;
    if (value.kind == VALUE_STR && (!letter || letter == 's'))
        return format_str(call, value.text);
    if (value_is_number(value) &&
        (letter ? is_one_of(letter, "eEfFgG%") : value.kind == VALUE_FLOAT)) {
        value = builtin_float_of_number(call, value);
        return value.kind == VALUE_NONE ? NONE : format_float(call, value.real);
    }
    if (value_is_number(value) && value.kind != VALUE_FLOAT && letter != 's')
        return format_int(call, value);
    if (value_is_number(value) || value.kind == VALUE_STR)
        return call_fail(call, "Unknown format code '%c' for object of type '%s'", (char)letter,
                         value_type_name(value));
    return call_fail(call, "unsupported format string passed to %s.__format__",
                     value_type_name(value));
}

const struct kernel format_kernels[] = {
    {"format", .row = format},
    {0},
};
