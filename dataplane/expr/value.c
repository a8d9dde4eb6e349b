#include "dataplane/expr/value.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "dataplane/base/number.h"
#include "dataplane/expr/logical.h"

static struct value value_of_row(struct arena *arena, const struct vec *vec, size_t row)
{
    size_t named = vec->type->n_fields - type_has_overflow(vec->type);
    struct value others =
        named < vec->type->n_fields ? value_at(arena, &vec->children[named], row) : NONE;
    if (others.kind != VALUE_DICT)
        others = dict_value(NULL, 0);

    struct value *items = ARENA_ARRAY(arena, struct value, 2 * (named + others.count));
    for (size_t i = 0; i < named; i++) {
        struct str name = str_of(vec->type->fields[i]->name);
        name.ptr = arena_copy(arena, name.ptr, name.len); /* for the padding */
        items[2 * i] = str_value(name);
        items[2 * i + 1] = value_at(arena, &vec->children[i], row);
    }
    for (size_t i = 0; i < 2 * others.count; i++)
        items[2 * named + i] = others.items[i];
    return dict_value(items, named + others.count);
}

struct value value_of_container(struct arena *arena, const struct vec *vec, size_t row)
{
    if (vec->type->kind == KIND__ROW)
        return value_of_row(arena, vec, row);
    bool is_map = vec->type->kind == KIND__MAP;
    const struct vec *columns = is_map ? vec->children->children : vec->children;
    size_t width = is_map ? 2 : 1;
    struct span span = vec->spans[row];
    struct value *items = ARENA_ARRAY(arena, struct value, span.count * width);
    for (size_t i = 0; i < span.count; i++)
        for (size_t column = 0; column < width; column++)
            items[i * width + column] = value_at(arena, &columns[column], span.start + i);
    return is_map ? dict_value(items, span.count) : list_value(items, span.count);
}

double value_as_float(struct value number)
{
    double real = value_is_int(number) ? (double)number.integer : number.real;
    if (number.kind == VALUE_BIG_INT)
        float_parse(number.text.ptr, number.text.len, &real);
    return real;
}

int64_t value_big_remainder(struct value big, int64_t modulus)
{
    bool negative = big.text.ptr[0] == '-';
    __int128 remainder = 0;
    for (size_t i = negative; i < big.text.len; i++)
        remainder = (remainder * 10 + (big.text.ptr[i] - '0')) % modulus;
    return (int64_t)(((negative ? -remainder : remainder) + modulus) % modulus);
}

static enum order compare_digits(struct str a, struct str b)
{
    bool negative = a.ptr[0] == '-';
    if (negative != (b.ptr[0] == '-'))
        return negative ? ORDER_LESS : ORDER_GREATER;
    int order = a.len != b.len ? (a.len > b.len) - (a.len < b.len) : str_compare(a, b);
    return ORDER_OF(negative ? -order : order, 0);
}

/* `big` is a BIG_INT, and `other` any number but a NaN. */
static enum order compare_big(struct value big, struct value other)
{
    if (other.kind == VALUE_BIG_INT)
        return compare_digits(big.text, other.text);
    if (value_is_int(other))
        return big.text.ptr[0] == '-' ? ORDER_LESS : ORDER_GREATER;
    if (isinf(other.real))
        return ORDER_OF(0, other.real);
    char digits[DBL_MAX_10_EXP + 3];
    snprintf(digits, sizeof digits, "%.0f", other.real);
    return compare_digits(big.text, str_of(digits));
}

/* x86's long double holds every 64-bit integer and every double exactly. */
static long double exactly(struct value number)
{
    return number.kind == VALUE_FLOAT ? (long double)number.real : (long double)number.integer;
}

static enum order compare_numbers(struct value a, struct value b)
{
    if (value_is_int(a) && value_is_int(b))
        return ORDER_OF(a.integer, b.integer);
    if ((a.kind == VALUE_FLOAT && isnan(a.real)) || (b.kind == VALUE_FLOAT && isnan(b.real)))
        return ORDER_UNORDERED;
    if (a.kind == VALUE_BIG_INT)
        return compare_big(a, b);
    if (b.kind == VALUE_BIG_INT)
        return ORDER_OF(ORDER_EQUAL, compare_big(b, a));
    return ORDER_OF(exactly(a), exactly(b));
}

static enum order compare_lists(struct value a, struct value b)
{
    for (size_t i = 0; i < MIN(a.count, b.count); i++) {
        enum order order = value_compare(a.items[i], b.items[i]);
        if (order != ORDER_EQUAL)
            return order;
    }
    return ORDER_OF(a.count, b.count);
}

static bool dicts_equal(struct value a, struct value b)
{
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < 2 * a.count; i += 2) {
        const struct value *other =
            value_equal(a.items[i], b.items[i]) ? &b.items[i + 1] : value_lookup(b, a.items[i]);
        if (!other || !value_equal(a.items[i + 1], *other))
            return false;
    }
    return true;
}

enum order value_compare(struct value a, struct value b)
{
    if (value_is_number(a) && value_is_number(b))
        return compare_numbers(a, b);
    if (a.kind != b.kind)
        return ORDER_INCOMPARABLE;
    switch (a.kind) {
    case VALUE_NONE:
        return ORDER_EQUAL;
    case VALUE_LOGICAL:
        return logical_compare(a, b);
    case VALUE_LIST:
        return compare_lists(a, b);
    case VALUE_DICT:
        return dicts_equal(a, b) ? ORDER_EQUAL : ORDER_INCOMPARABLE;
    default: {
        int order = str_compare(a.text, b.text);
        return ORDER_OF(order, 0);
    }
    }
}

bool value_truth(struct value value)
{
    switch (value.kind) {
    case VALUE_NONE:
        return false;
    case VALUE_BOOL:
    case VALUE_INT:
        return value.integer != 0;
    case VALUE_FLOAT:
        return value.real != 0;
    case VALUE_LIST:
    case VALUE_DICT:
        return value.count != 0;
    case VALUE_LOGICAL:
        return value.logical != LOGICAL__TIMEDELTA || value.integer != 0;
    default:
        return value.text.len != 0;
    }
}

size_t value_size(struct value value)
{
    if (value_is_text(value))
        return value.text.len;
    size_t size = 0;
    if (value.kind == VALUE_LIST || value.kind == VALUE_DICT)
        for (size_t i = 0; i < value.count << (value.kind == VALUE_DICT); i++)
            size += sizeof value + value_size(value.items[i]);
    return size;
}

const struct value *value_lookup(struct value dict, struct value key)
{
    /* Backwards, because the last of a repeated key counts. */
    for (size_t i = dict.count; i--;)
        if (value_equal(dict.items[2 * i], key))
            return &dict.items[2 * i + 1];
    return NULL;
}

const char *value_type_name(struct value value)
{
    static const char *const names[] = {
        [VALUE_NONE] = "NoneType", [VALUE_BOOL] = "bool",   [VALUE_INT] = "int",
        [VALUE_BIG_INT] = "int",   [VALUE_FLOAT] = "float", [VALUE_STR] = "str",
        [VALUE_BYTES] = "bytes",   [VALUE_LIST] = "list",   [VALUE_DICT] = "dict",
    };
    return value.kind == VALUE_LOGICAL ? logical_name(value.logical) : names[value.kind];
}
