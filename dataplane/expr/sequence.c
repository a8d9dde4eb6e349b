/* What strings, bytes and lists have in common. Strings count in code points. */
#include "dataplane/expr/kernel.h"
#include "dataplane/expr/unicode.h"

static bool is_sequence(struct value value)
{
    return value_is_text(value) || value.kind == VALUE_LIST;
}

static size_t length_of(struct value value)
{
    return value.kind == VALUE_STR     ? utf8_length(value.text)
           : value.kind == VALUE_BYTES ? value.text.len
                                       : value.count;
}

static struct value length_value(struct call *call, const struct value *args)
{
    if (!is_sequence(args[0]) && args[0].kind != VALUE_DICT)
        return call_fail(call, "object of type '%s' has no len()", value_type_name(args[0]));
    return int_value((int64_t)length_of(args[0]));
}

static struct vec length_column(struct call *call)
{
    Kind kind = call_kind(call, 0);
    if (kind != KIND__STRING && kind != KIND__LIST)
        return call_each_row(call);
    struct vec in = call->args[0], result = call_result(call);
    for (size_t row = 0; row < call->frame->count; row++)
        result.ints[row] =
            kind == KIND__LIST ? in.spans[row].count : (int64_t)utf8_length(in.strs[row]);
    return result;
}

/* Fails the row unless a sequence has exactly so many items. */
static struct value unpacks(struct call *call, const struct value *args)
{
    if (!is_sequence(args[0]))
        return call_fail(call, "cannot unpack a %s", value_type_name(args[0]));
    int64_t length = (int64_t)length_of(args[0]), wanted = args[1].integer;
    if (length != wanted)
        return call_fail(call, "%s values to unpack (expected %ld, got %ld)",
                         length < wanted ? "not enough" : "too many", wanted, length);
    return bool_value(true);
}

/* `count` items from `start`, of a sequence that has `length`. It shares their memory. */
static struct value run_of(struct value whole, size_t length, size_t start, size_t count)
{
    if (whole.kind == VALUE_LIST)
        return list_value(count ? whole.items + start : NULL, count);
    bool by_bytes = length == whole.text.len;
    size_t skipped = by_bytes ? start : utf8_offset(whole.text, start);
    whole.text = (struct str){whole.text.ptr + skipped, whole.text.len - skipped};
    whole.text.len = by_bytes ? count : utf8_offset(whole.text, count);
    return whole;
}

static struct value fail_subscript(struct call *call, struct value value)
{
    return call_fail(call, "'%s' object is not subscriptable by position", value_type_name(value));
}

static struct value index_value(struct call *call, const struct value *args)
{
    struct value whole = args[0];
    if (!is_sequence(whole))
        return fail_subscript(call, whole);
    size_t length = length_of(whole);
    size_t at = (size_t)args[1].integer + (args[1].integer < 0 ? length : 0);
    if (at >= length)
        return call_fail(call, "%sindex out of range",
                         whole.kind == VALUE_LIST  ? "list "
                         : whole.kind == VALUE_STR ? "string "
                                                   : "");
    if (whole.kind == VALUE_STR)
        return run_of(whole, length, at, 1);
    return whole.kind == VALUE_LIST ? whole.items[at] : int_value((uint8_t)whole.text.ptr[at]);
}

static struct vec index_column(struct call *call)
{
    if (call_kind(call, 0) != KIND__LIST)
        return call_each_row(call);
    struct vec lists = call->args[0];
    size_t count = call->frame->count;
    uint32_t *picks = ARENA_ARRAY(call->frame->arena, uint32_t, count);
    for (size_t row = 0; row < count; row++) {
        struct span span = lists.spans[row];
        int64_t index = call->args[1].ints[row];
        uint64_t at = (uint64_t)index + (index < 0 ? span.count : 0);
        if (UNLIKELY(at >= span.count))
            return call_each_row(call);
        picks[row] = span.start + (uint32_t)at;
    }
    return vec_take(call->frame->arena, lists.children, picks, count);
}

/* Going backwards, the bounds run from -1 to length - 1. */
static int64_t clamp_bound(struct value bound, int64_t length, bool backwards, int64_t otherwise)
{
    if (bound.kind == VALUE_NONE)
        return otherwise;
    int64_t at = bound.integer + (bound.integer < 0 ? length : 0);
    return MIN(MAX(at, -(int64_t)backwards), length - backwards);
}

static struct value stride(struct call *call, struct value whole, int64_t start, int64_t step,
                           int64_t count)
{
    if (whole.kind == VALUE_LIST) {
        struct value *items = ARENA_ARRAY(call->frame->arena, struct value, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            items[i] = whole.items[start + i * step];
        return list_value(items, (size_t)count);
    }
    struct buffer *out = call_text(call);
    size_t at = whole.kind == VALUE_STR ? utf8_offset(whole.text, (size_t)start) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (whole.kind == VALUE_BYTES) {
            buffer_put(out, whole.text.ptr[start + i * step]);
            continue;
        }
        for (int64_t moved = 0; i && moved < labs(step); moved++)
            step > 0 ? utf8_next(whole.text, &at) : utf8_previous(whole.text, &at);
        utf8_put(out, utf8_next(whole.text, &(size_t){at}));
    }
    return call_text_value(call, whole.kind);
}

static struct value slice(struct call *call, const struct value *args)
{
    if (!is_sequence(args[0]))
        return fail_subscript(call, args[0]);
    int64_t step = args[3].kind == VALUE_NONE ? 1 : MAX(args[3].integer, -INT64_MAX);
    if (!step)
        return call_fail(call, "slice step cannot be zero");
    int64_t length = (int64_t)length_of(args[0]);
    bool backwards = step < 0;
    int64_t start = clamp_bound(args[1], length, backwards, backwards ? length - 1 : 0);
    int64_t stop = clamp_bound(args[2], length, backwards, backwards ? -1 : length);
    int64_t distance = MAX(backwards ? start - stop : stop - start, 0);
    if (step == 1)
        return run_of(args[0], (size_t)length, (size_t)start, (size_t)distance);
    return stride(call, args[0], start, step, distance ? (distance - 1) / labs(step) + 1 : 0);
}

/* The memory that a sequence's own items take. */
static struct str bytes_of(struct value value)
{
    if (value.kind != VALUE_LIST)
        return value.text;
    return value.count ? (struct str){(const char *)value.items, value.count * sizeof value}
                       : STR_EMPTY;
}

static struct value sequence_of(enum value_kind kind, const char *bytes, size_t size)
{
    if (kind == VALUE_LIST)
        return list_value((const struct value *)bytes, size / sizeof(struct value));
    return (struct value){kind, .text = {bytes, size}};
}

/* Any number of sequences of one kind. */
static struct value concatenate(struct call *call, const struct value *args)
{
    size_t size = 0;
    for (size_t i = 0; i < call->arg_count; i++)
        size += bytes_of(args[i]).len;
    if (!call_allows(call, 1, size))
        return NONE;
    char *joined = arena_alloc(call->frame->arena, size), *end = joined;
    for (size_t i = 0; i < call->arg_count; i++)
        end = mempcpy(end, bytes_of(args[i]).ptr, bytes_of(args[i]).len);
    return sequence_of(args[0].kind, joined, size);
}

/* A sequence and a count, in either order. */
static struct value repeat(struct call *call, const struct value *args)
{
    struct value whole = args[is_sequence(args[1])];
    struct str piece = bytes_of(whole);
    size_t times = piece.len ? (size_t)MAX(args[!is_sequence(args[1])].integer, 0) : 0;
    if (!call_allows(call, times, value_size(whole)))
        return NONE;
    char *repeated = arena_alloc(call->frame->arena, times * piece.len);
    for (size_t i = 0; i < times; i++)
        memcpy(repeated + i * piece.len, piece.ptr, piece.len);
    return sequence_of(whole.kind, repeated, times * piece.len);
}

const struct kernel sequence_kernels[] = {
    {"len", length_column, .row = length_value},
    {"item", index_column, .row = index_value},
    {"unpacks", .row = unpacks},
    {"slice", .row = slice},
    {"concatenate", .row = concatenate},
    {"repeat", .row = repeat},
    {0},
};
