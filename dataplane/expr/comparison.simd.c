/* The comparisons, `in`, and the tests of a string's ends. */
#include "dataplane/base/simd.h"
#include "dataplane/expr/kernel.h"

#define NOT_EQUAL (ORDER_LESS | ORDER_GREATER | ORDER_UNORDERED | ORDER_INCOMPARABLE)

/* Up to this many candidates, a pass for each is quicker than a search. */
#define FEW_CANDIDATES 8

#define HOLDS(outcomes, a, b)                                                                      \
    ((outcomes) == ORDER_LESS                      ? (a) < (b)                                     \
     : (outcomes) == (ORDER_LESS | ORDER_EQUAL)    ? (a) <= (b)                                    \
     : (outcomes) == ORDER_GREATER                 ? (a) > (b)                                     \
     : (outcomes) == (ORDER_GREATER | ORDER_EQUAL) ? (a) >= (b)                                    \
     : (outcomes) == ORDER_EQUAL                   ? (a) == (b)                                    \
                                                   : (a) != (b))

enum anchor {
    AT_START,
    AT_END,
    AT_BOTH,
};

static struct value compare_values(struct call *call, const struct value *args)
{
    int outcomes = call->kernel->variant;
    enum order order = value_compare(args[0], args[1]);
    bool orders = outcomes != ORDER_EQUAL && outcomes != NOT_EQUAL;
    if (orders && (order == ORDER_INCOMPARABLE || args[0].kind == VALUE_DICT))
        return call_fail(call, "'%s' not supported between instances of '%s' and '%s'",
                         call->kernel->name, value_type_name(args[0]), value_type_name(args[1]));
    return bool_value(order & outcomes);
}

/* ORs into `out`. Only a pattern of over 16 bytes needs a branch on what a row holds. */
static ALWAYS_INLINE void match_text(const struct str *texts, size_t count, struct str pattern,
                                     enum anchor anchor, uint8_t *restrict out)
{
    __m128i head = _mm_loadu_si128((const __m128i *)pattern.ptr);
    uint32_t unused = ~(uint32_t)mask_below(MIN(pattern.len, 16));
    for (size_t row = 0; row < count; row++) {
        struct str text = texts[row];
        bool fits = anchor == AT_BOTH ? text.len == pattern.len : text.len >= pattern.len;
        const char *start = text.ptr + (anchor == AT_END ? (text.len - pattern.len) * fits : 0);
        __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)start), head);
        bool found = fits & (((uint32_t)_mm_movemask_epi8(same) | unused) == UINT32_MAX);
        if (pattern.len > 16)
            found = found && memcmp(start, pattern.ptr, pattern.len) == 0;
        out[row] |= found;
    }
}

static ALWAYS_INLINE void compare_texts(const struct call *call, int outcomes,
                                        uint8_t *restrict out)
{
    const struct str *a = call->args[0].strs, *b = call->args[1].strs;
    size_t count = call->frame->count;
    bool equality = outcomes == ORDER_EQUAL || outcomes == NOT_EQUAL;
    if (equality && (call->constants[0] || call->constants[1])) {
        memset(out, 0, count);
        match_text(call->constants[1] ? a : b, count, call->constants[1] ? *b : *a, AT_BOTH, out);
        for (size_t row = 0; outcomes == NOT_EQUAL && row < count; row++)
            out[row] ^= 1;
        return;
    }
    for (size_t row = 0; row < count; row++)
        out[row] =
            HOLDS(outcomes, equality ? !str_equal(a[row], b[row]) : str_compare(a[row], b[row]), 0);
}

/* None equals only None. Where it has no order, the row has failed already. */
static void compare_nulls(const struct call *call, bool equal, uint8_t *restrict out)
{
    const uint8_t *a = call->args[0].nulls, *b = call->args[1].nulls;
    for (size_t row = 0, count = call->frame->count; row < count; row++) {
        uint8_t nulls = (a ? a[row] : 0) + (b ? b[row] : 0);
        out[row] = (out[row] & (nulls == 0)) | (nulls == (equal ? 2 : 1));
    }
}

static ALWAYS_INLINE struct vec compare(struct call *call, int outcomes)
{
    struct vec a = call->args[0], b = call->args[1], result = call_result(call);
    Kind left = call_kind(call, 0), right = call_kind(call, 1);
    size_t count = call->frame->count;
    uint8_t *restrict out = result.bools;
    if (left == KIND__INT && right == KIND__INT)
        for (size_t row = 0; row < count; row++)
            out[row] = HOLDS(outcomes, a.ints[row], b.ints[row]);
    else if (left == KIND__FLOAT && right == KIND__FLOAT)
        for (size_t row = 0; row < count; row++)
            out[row] = HOLDS(outcomes, a.floats[row], b.floats[row]);
    else if (left == right && (left == KIND__STRING || left == KIND__BYTES))
        compare_texts(call, outcomes, out);
    else if (left == KIND__INT && right == KIND__FLOAT && floats_hold(a.ints, count))
        for (size_t row = 0; row < count; row++)
            out[row] = HOLDS(outcomes, (double)a.ints[row], b.floats[row]);
    else if (left == KIND__FLOAT && right == KIND__INT && floats_hold(b.ints, count))
        for (size_t row = 0; row < count; row++)
            out[row] = HOLDS(outcomes, a.floats[row], (double)b.ints[row]);
    else if (left == KIND__BOOL && right == KIND__BOOL)
        for (size_t row = 0; row < count; row++)
            out[row] = HOLDS(outcomes, a.bools[row], b.bools[row]);
    else
        return call_each_row(call);
    if (a.nulls || b.nulls)
        compare_nulls(call, outcomes == ORDER_EQUAL, out);
    return result;
}

/* One copy of the loops for each comparison. */
static struct vec compare_columns(struct call *call)
{
    switch (call->kernel->variant) {
    case ORDER_LESS:
        return compare(call, ORDER_LESS);
    case ORDER_LESS | ORDER_EQUAL:
        return compare(call, ORDER_LESS | ORDER_EQUAL);
    case ORDER_GREATER:
        return compare(call, ORDER_GREATER);
    case ORDER_GREATER | ORDER_EQUAL:
        return compare(call, ORDER_GREATER | ORDER_EQUAL);
    case ORDER_EQUAL:
        return compare(call, ORDER_EQUAL);
    default:
        return compare(call, NOT_EQUAL);
    }
}

static int order_values(const void *a, const void *b)
{
    return (int)value_compare(*(const struct value *)a, *(const struct value *)b) - ORDER_EQUAL;
}

/* A sorted copy of a constant list, if it and the needle are all integers or all strings. */
static void *prepare_candidates(const struct call *call, struct arena *arena)
{
    const struct value *list = call->constants[1];
    Kind kind = type_apparent_kind(call->expr->args[0]->type);
    if (!list || list->kind != VALUE_LIST || (kind != KIND__INT && kind != KIND__STRING))
        return NULL;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].kind != (kind == KIND__INT ? VALUE_INT : VALUE_STR))
            return NULL;
    struct value *sorted = arena_copy(arena, list->items, list->count * sizeof *sorted);
    qsort(sorted, list->count, sizeof *sorted, order_values);
    return sorted;
}

static struct value contains_value(struct call *call, const struct value *args)
{
    struct value needle = args[0], within = args[1];
    switch (within.kind) {
    case VALUE_STR:
    case VALUE_BYTES:
        if (needle.kind != within.kind)
            return call_fail(call, "'in <string>' requires string as left operand, not %s",
                             value_type_name(needle));
        return bool_value(
            memmem(within.text.ptr, within.text.len, needle.text.ptr, needle.text.len));
    case VALUE_DICT:
        if (needle.kind == VALUE_LIST || needle.kind == VALUE_DICT)
            return call_fail(call, "unhashable type: '%s'", value_type_name(needle));
        return bool_value(value_lookup(within, needle));
    case VALUE_LIST:
        if (call->prepared)
            return bool_value(
                needle.kind != VALUE_NONE &&
                bsearch(&needle, call->prepared, within.count, sizeof needle, order_values));
        for (size_t i = 0; i < within.count; i++)
            if (value_equal(needle, within.items[i]))
                return bool_value(true);
        return bool_value(false);
    default:
        return call_fail(call, "argument of type '%s' is not iterable", value_type_name(within));
    }
}

static struct vec contains_column(struct call *call)
{
    if (!call->prepared || call->constants[1]->count > FEW_CANDIDATES)
        return call_each_row(call);
    struct vec needles = call->args[0], result = call_result(call);
    size_t count = call->frame->count;
    uint8_t *restrict out = memset(result.bools, 0, count);
    for (size_t i = 0; i < call->constants[1]->count; i++) {
        struct value candidate = call->constants[1]->items[i];
        if (candidate.kind == VALUE_STR)
            match_text(needles.strs, count, candidate.text, AT_BOTH, out);
        else
            for (size_t row = 0; row < count; row++)
                out[row] |= needles.ints[row] == candidate.integer;
    }
    for (size_t row = 0; needles.nulls && row < count; row++)
        out[row] &= ~needles.nulls[row];
    return result;
}

/* The second argument is one affix, or a list of them. */
static struct value affixes_of(const struct value *arg)
{
    return arg->kind == VALUE_LIST ? *arg : list_value(arg, 1);
}

static struct value has_affix_value(struct call *call, const struct value *args)
{
    struct value affixes = affixes_of(&args[1]);
    for (size_t i = 0; i < affixes.count; i++) {
        struct value affix = affixes.items[i];
        if (affix.kind != args[0].kind)
            return call_fail(call, "%s() needs %s or a tuple of them, not %s", call->kernel->name,
                             value_type_name(args[0]), value_type_name(affix));
        if (call->kernel->variant == AT_START ? str_starts_with(args[0].text, affix.text)
                                              : str_ends_with(args[0].text, affix.text))
            return bool_value(true);
    }
    return bool_value(false);
}

static struct vec has_affix_column(struct call *call)
{
    const struct value *affix = call->constants[1];
    if (!affix || !value_is_text(*affix) || call_kind(call, 0) != call_kind(call, 1))
        return call_each_row(call);
    struct vec result = call_result(call);
    size_t count = call->frame->count;
    memset(result.bools, 0, count);
    match_text(call->args[0].strs, count, affix->text, call->kernel->variant, result.bools);
    return result;
}

const struct kernel ISA_NAME(comparison_kernels)[] = {
    {"<", compare_columns, compare_values, .variant = ORDER_LESS},
    {"<=", compare_columns, compare_values, .variant = ORDER_LESS | ORDER_EQUAL},
    {">", compare_columns, compare_values, .variant = ORDER_GREATER},
    {">=", compare_columns, compare_values, .variant = ORDER_GREATER | ORDER_EQUAL},
    {"==", compare_columns, compare_values, .variant = ORDER_EQUAL},
    {"!=", compare_columns, compare_values, .variant = NOT_EQUAL},
    {"in", contains_column, contains_value, .prepare = prepare_candidates},
    {"startswith", has_affix_column, has_affix_value, .variant = AT_START},
    {"endswith", has_affix_column, has_affix_value, .variant = AT_END},
    {0},
};
