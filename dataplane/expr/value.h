/*
 * One Python value, of any type. Hot kernels loop over typed columns instead; the others are
 * written once in these terms, and so work on typed columns and on mixed (JSON) ones alike.
 */
#pragma once

#include "dataplane/base/buffer.h"
#include "dataplane/data/vec.h"

enum value_kind {
    VALUE_NONE,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_BIG_INT, /* past 64 bits, which only a JSON column can hold; `text` has its digits */
    VALUE_FLOAT,
    VALUE_STR,
    VALUE_BYTES,
    VALUE_LIST,
    VALUE_DICT, /* a row, a map or a JSON object; `items` has `count` keys, each before its value */
    VALUE_LOGICAL, /* a datetime or the like; `text` or `integer` is what its vector holds */
};

struct value {
    enum value_kind kind;
    Logical logical;
    union {
        int64_t integer; /* also a BOOL */
        double real;
        struct str text; /* padded */
        struct {
            const struct value *items;
            size_t count;
        };
    };
};

#define NONE ((struct value){.kind = VALUE_NONE})

/* A float holds every integer up to this size. */
#define FLOAT_EXACT_LIMIT (1ULL << 53)

static ALWAYS_INLINE bool floats_hold(const int64_t *ints, size_t count)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++)
        seen |= (uint64_t)ints[i] + FLOAT_EXACT_LIMIT;
    return seen < 2 * FLOAT_EXACT_LIMIT;
}

static inline struct value bool_value(bool truth)
{
    return (struct value){VALUE_BOOL, .integer = truth};
}

static inline struct value int_value(int64_t integer)
{
    return (struct value){VALUE_INT, .integer = integer};
}

static inline struct value float_value(double real)
{
    return (struct value){VALUE_FLOAT, .real = real};
}

static inline struct value str_value(struct str text)
{
    return (struct value){VALUE_STR, .text = text};
}

static inline struct value bytes_value(struct str bytes)
{
    return (struct value){VALUE_BYTES, .text = bytes};
}

static inline struct value list_value(const struct value *items, size_t count)
{
    return (struct value){VALUE_LIST, .items = items, .count = count};
}

static inline struct value dict_value(const struct value *items, size_t count)
{
    return (struct value){VALUE_DICT, .items = items, .count = count};
}

static inline bool value_is_int(struct value value)
{
    return value.kind == VALUE_INT || value.kind == VALUE_BOOL;
}

static inline bool value_is_number(struct value value)
{
    return value.kind >= VALUE_BOOL && value.kind <= VALUE_FLOAT;
}

static inline bool value_is_text(struct value value)
{
    return value.kind == VALUE_STR || value.kind == VALUE_BYTES;
}

/* A LOGICAL value as what its vector holds; any other as it is. */
static inline struct value value_as_stored(struct value value)
{
    if (value.kind != VALUE_LOGICAL)
        return value;
    Kind kind = logical_kind(value.logical);
    return kind == KIND__INT ? int_value(value.integer)
                             : (kind == KIND__STRING ? str_value : bytes_value)(value.text);
}

struct value value_of_container(struct arena *arena, const struct vec *vec, size_t row);

/* `text` is valid, minified and padded, as in a JSON column. */
struct value value_of_json(struct arena *arena, struct str text);

static ALWAYS_INLINE struct value value_at(struct arena *arena, const struct vec *vec, size_t row)
{
    if (vec_is_null(vec, row))
        return NONE;
    Logical logical = vec->type->logical;
    if (UNLIKELY(logical) && vec->type->kind != KIND__ROW)
        return vec->type->kind == KIND__INT
                   ? (struct value){VALUE_LOGICAL, logical, .integer = vec->ints[row]}
                   : (struct value){VALUE_LOGICAL, logical, .text = vec->strs[row]};
    switch (vec->type->kind) {
    case KIND__NULL:
        return NONE;
    case KIND__BOOL:
        return bool_value(vec->bools[row]);
    case KIND__INT:
        return int_value(vec->ints[row]);
    case KIND__FLOAT:
        return float_value(vec->floats[row]);
    case KIND__STRING:
        return str_value(vec->strs[row]);
    case KIND__BYTES:
        return bytes_value(vec->strs[row]);
    case KIND__JSON:
        return value_of_json(arena, vec->strs[row]);
    default:
        return value_of_container(arena, vec, row);
    }
}

/* A comparison is the set of the outcomes that make it true. */
enum order {
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4,
    ORDER_UNORDERED = 8,     /* a NaN */
    ORDER_INCOMPARABLE = 16, /* unequal, and `<` would raise */
};

#define ORDER_OF(a, b) ((a) < (b) ? ORDER_LESS : (a) > (b) ? ORDER_GREATER : ORDER_EQUAL)

enum order value_compare(struct value a, struct value b);

static inline bool value_equal(struct value a, struct value b)
{
    return value_compare(a, b) == ORDER_EQUAL;
}

bool value_truth(struct value value);

/* In bytes, with all that its items hold, even if they share it. */
size_t value_size(struct value value);

/* The nearest float to a number; infinity for a big integer that has none. */
double value_as_float(struct value number);

/* Python's `%`, of a BIG_INT. `modulus` is not 0. */
int64_t value_big_remainder(struct value big, int64_t modulus);

/* NULL when the dict has no such key. */
const struct value *value_lookup(struct value dict, struct value key);

/* Python's name for its type. */
const char *value_type_name(struct value value);

/* Python's repr() and str(). */
void value_put_repr(struct buffer *out, struct value value);
void value_put_str(struct buffer *out, struct value value);

/* The start of repr(), for a message. */
const char *value_quote(struct arena *arena, struct value value);

/* False for what JSON cannot hold: bytes, infinity, NaN, and keys that are not strings. */
bool value_put_json(struct buffer *out, struct value value);

/*
 * The same text for all values that Beam's checks take as equal: JSON with its members in order and
 * none of them null, and with whole floats as integers. What JSON cannot hold is as repr() has it.
 */
void value_put_canonical(struct buffer *out, struct arena *arena, struct value value);
