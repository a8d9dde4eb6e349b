/* The built-in functions that make lists. */
#include "dataplane/expr/builtins.h"
#include "dataplane/expr/moment.h"
#include "dataplane/expr/unicode.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* NULL if the row fails. */
static struct value *new_items(struct call *call, size_t count, size_t width)
{
    return call_allows(call, count, width * sizeof(struct value))
               ? ARENA_ARRAY(call->frame->arena, struct value, count * width)
               : NULL;
}

/* What a `for` goes through: a list's items, a dict's keys, characters or bytes. */
static struct value iterate_value(struct call *call, const struct value *args)
{
    struct value whole = args[0];
    if (whole.kind == VALUE_LIST)
        return whole;
    if (whole.kind != VALUE_DICT && !value_is_text(whole))
        return call_fail(call, "'%s' object is not iterable", value_type_name(whole));
    size_t count = whole.kind == VALUE_DICT  ? whole.count
                   : whole.kind == VALUE_STR ? utf8_length(whole.text)
                                             : whole.text.len;
    struct value *items = new_items(call, count, 1);
    for (size_t i = 0, at = 0; items && i < count; i++) {
        if (whole.kind == VALUE_DICT) {
            items[i] = whole.items[2 * i];
        } else if (whole.kind == VALUE_BYTES) {
            items[i] = int_value((uint8_t)whole.text.ptr[i]);
        } else {
            const char *start = whole.text.ptr + at;
            utf8_next(whole.text, &at);
            items[i] = str_value(str_between(start, whole.text.ptr + at));
        }
    }
    return items ? list_value(items, count) : NONE;
}

static struct vec iterate_column(struct call *call)
{
    return call_kind(call, 0) == KIND__LIST ? call->args[0] : call_each_row(call);
}

static struct value range(struct call *call, const struct value *args)
{
    int64_t start = call->arg_count > 1 ? args[0].integer : 0;
    int64_t step = call->arg_count > 2 ? args[2].integer : 1;
    if (!step)
        return call_fail(call, "range() arg 3 must not be zero");
    __int128 distance = (__int128)args[call->arg_count > 1].integer - start;
    size_t count = (size_t)MAX((distance + step - (step > 0 ? 1 : -1)) / step, 0);
    struct value *items = new_items(call, count, 1);
    for (size_t i = 0; items && i < count; i++)
        items[i] = int_value((int64_t)(start + (__int128)i * step));
    return items ? list_value(items, count) : NONE;
}

static struct value enumerate(struct call *call, const struct value *args)
{
    size_t count = args[0].count;
    struct value *pairs = new_items(call, count, 3);
    for (size_t i = 0; pairs && i < count; i++) {
        struct value *pair = pairs + count + 2 * i;
        pair[0] = int_value(call->arg_count > 1 ? args[1].integer : 0);
        pair[1] = args[0].items[i];
        if (__builtin_add_overflow(pair[0].integer, i, &pair[0].integer))
            return call_fail(call, INT_OVERFLOW_MESSAGE);
        pairs[i] = list_value(pair, 2);
    }
    return pairs ? list_value(pairs, count) : NONE;
}

static struct value zip(struct call *call, const struct value *args)
{
    size_t count = SIZE_MAX, width = call->arg_count;
    for (size_t i = 0; i < width; i++)
        count = MIN(count, args[i].count);
    struct value *tuples = new_items(call, count, 1 + width);
    for (size_t i = 0; tuples && i < count; i++) {
        struct value *tuple = tuples + count + width * i;
        for (size_t part = 0; part < width; part++)
            tuple[part] = args[part].items[i];
        tuples[i] = list_value(tuple, width);
    }
    return tuples ? list_value(tuples, count) : NONE;
}

struct sorting {
    struct call *call;
    const struct value *keys;
    size_t stride;
    bool reversed;
    bool failed;
};

static int order_indexes(const void *left, const void *right, void *context)
{
    struct sorting *sorting = context;
    uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
    struct value a = sorting->keys[i * sorting->stride], b = sorting->keys[j * sorting->stride];
    enum order order =
        sorting->failed ? ORDER_INCOMPARABLE : builtin_order(sorting->call, '<', a, b);
    sorting->failed = order == ORDER_INCOMPARABLE;
    if (order != ORDER_LESS && order != ORDER_GREATER)
        return (i > j) - (i < j);
    return (order == ORDER_LESS) != sorting->reversed ? -1 : 1;
}

const uint32_t *builtin_sort(struct call *call, const struct value *keys, size_t count,
                             size_t stride, bool reversed)
{
    uint32_t *order = ARENA_ARRAY(call->frame->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    struct sorting sorting = {call, keys, stride, .reversed = reversed};
    qsort_r(order, count, sizeof *order, order_indexes, &sorting);
    return sorting.failed ? NULL : order;
}

/* A list, whether to reverse it, and perhaps a list of its keys. */
static struct value sorted(struct call *call, const struct value *args)
{
    struct value keys = args[call->arg_count > 2 ? 2 : 0];
    const uint32_t *order = builtin_sort(call, keys.items, keys.count, 1, value_truth(args[1]));
    struct value *items = order ? new_items(call, keys.count, 1) : NULL;
    for (size_t i = 0; items && i < keys.count; i++)
        items[i] = args[0].items[order[i]];
    return items ? list_value(items, keys.count) : NONE;
}

/* The same for values that are equal. */
static uint64_t hash_of(struct call *call, struct value value, uint64_t seed)
{
    if (value.logical == LOGICAL__DATETIME) {
        struct moment moment = moment_of(value);
        value = int_value(moment_utc_us(&moment));
    }
    value = value_as_stored(value);
    if (value_is_text(value))
        return XXH3_64bits_withSeed(value.text.ptr, value.text.len, seed);
    if (value_is_number(value)) {
        double real = value_as_float(value) + 0.0; /* -0.0 + 0.0 is 0.0 */
        return XXH3_64bits_withSeed(&real, sizeof real, seed);
    }
    if (value.kind == VALUE_DICT)
        call_fail(call, "unhashable type: 'dict'");
    for (size_t i = 0; value.kind == VALUE_LIST && i < value.count; i++)
        seed = hash_of(call, value.items[i], seed);
    return seed + 1;
}

static struct value distinct(struct call *call, const struct value *args)
{
    struct value *kept = new_items(call, args[0].count, 1);
    if (!kept)
        return NONE;
    size_t count = 0, slot_count = 2 * args[0].count;
    /* Each is 0, or 1 more than an index in `kept`. */
    uint32_t *slots = arena_zalloc(call->frame->arena, slot_count * sizeof *slots);
    for (size_t i = 0; i < args[0].count && call_visit(call, call->frame->row); i++) {
        struct value item = args[0].items[i];
        size_t at = hash_of(call, item, 0) % slot_count;
        while (slots[at] && !value_equal(kept[slots[at] - 1], item))
            at = (at + 1) % slot_count;
        if (!slots[at]) {
            kept[count++] = item;
            slots[at] = (uint32_t)count;
        }
    }
    return list_value(kept, count);
}

const struct kernel iteration_kernels[] = {
    {"iterate", iterate_column, .row = iterate_value},
    {"range", .row = range},
    {"enumerate", .row = enumerate},
    {"zip", .row = zip},
    {"distinct", .row = distinct},
    {"sorted", .row = sorted},
    {0},
};
