/* Truth, None, the two branches of a choice, and changes of type. */
#include "dataplane/expr/kernel.h"

static struct vec truth(struct call *call)
{
    struct vec arg = call->args[0];
    if (arg.type->kind == KIND__BOOL || arg.type->kind == KIND__NULL)
        return (struct vec){.type = call->expr->type, .bools = arg.bools};

    /* A null row holds a false value, so only a row or JSON needs a look at `nulls`. */
    struct vec result = call_result(call);
    uint8_t *restrict out = result.bools;
    size_t count = call->frame->count;
    if (arg.type->logical && arg.type->logical != LOGICAL__TIMEDELTA) {
        for (size_t row = 0; row < count; row++)
            out[row] = !vec_is_null(&arg, row);
        return result;
    }
    switch (arg.type->kind) {
    case KIND__INT:
        for (size_t row = 0; row < count; row++)
            out[row] = arg.ints[row] != 0;
        break;
    case KIND__FLOAT:
        for (size_t row = 0; row < count; row++)
            out[row] = arg.floats[row] != 0;
        break;
    case KIND__STRING:
    case KIND__BYTES:
        for (size_t row = 0; row < count; row++)
            out[row] = arg.strs[row].len != 0;
        break;
    case KIND__LIST:
    case KIND__MAP:
        for (size_t row = 0; row < count; row++)
            out[row] = arg.spans[row].count != 0;
        break;
    default:
        for (size_t row = 0; row < count; row++)
            out[row] =
                call_visit(call, row) && value_truth(value_at(call->frame->arena, &arg, row));
    }
    return result;
}

static struct vec negate(struct call *call)
{
    struct vec result = call_result(call);
    uint8_t *restrict out = result.bools;
    const uint8_t *in = call->args[0].bools;
    for (size_t row = 0, count = call->frame->count; row < count; row++)
        out[row] = in[row] ^ 1;
    return result;
}

static uint8_t *nulls_of(const struct frame *frame, const struct vec *vec)
{
    return vec->nulls ? vec->nulls : arena_zalloc(frame->arena, frame->count);
}

static struct vec is_none(struct call *call)
{
    return (struct vec){.type = call->expr->type, .bools = nulls_of(call->frame, &call->args[0])};
}

/* With masks, since a branch on the condition would often be mispredicted. */
static uint8_t *blend_bytes(const struct frame *frame, const uint8_t *condition, const uint8_t *yes,
                            const uint8_t *no)
{
    uint8_t *restrict out = arena_alloc(frame->arena, frame->count);
    for (size_t row = 0, count = frame->count; row < count; row++)
        out[row] = (yes[row] & condition[row]) | (no[row] & ~condition[row]);
    return out;
}

static ALWAYS_INLINE void *blend_words(const struct frame *frame, const uint8_t *condition,
                                       const uint64_t *yes, const uint64_t *no, size_t words)
{
    uint64_t *restrict out = ARENA_ARRAY(frame->arena, uint64_t, frame->count * words);
    for (size_t row = 0, count = frame->count; row < count; row++) {
        uint64_t mask = -(uint64_t)condition[row];
        for (size_t at = row * words; at < (row + 1) * words; at++)
            out[at] = (yes[at] & mask) | (no[at] & ~mask);
    }
    return out;
}

static struct vec blend(struct call *call, const struct vec *yes, const struct vec *no)
{
    const struct frame *frame = call->frame;
    const uint8_t *condition = call->args[0].bools;
    struct vec result = {.type = yes->type};
    if (yes->type->kind == KIND__LIST || yes->type->kind == KIND__MAP) {
        struct value *values = ARENA_ARRAY(frame->arena, struct value, frame->count);
        for (size_t row = 0; row < frame->count; row++)
            values[row] = call_visit(call, row)
                              ? value_at(frame->arena, condition[row] ? yes : no, row)
                              : NONE;
        return vec_of_values(call, yes->type, values);
    }
    if (yes->nulls || no->nulls)
        result.nulls = blend_bytes(frame, condition, nulls_of(frame, yes), nulls_of(frame, no));
    switch (kind_width(yes->type->kind)) {
    case 0:
        result.children = ARENA_ARRAY(frame->arena, struct vec, yes->type->n_fields);
        for (size_t i = 0; i < yes->type->n_fields; i++)
            result.children[i] = blend(call, &yes->children[i], &no->children[i]);
        break;
    case 1:
        result.data = blend_bytes(frame, condition, yes->bools, no->bools);
        break;
    case 8:
        result.data = blend_words(frame, condition, yes->data, no->data, 1);
        break;
    default:
        result.data = blend_words(frame, condition, yes->data, no->data, 2);
    }
    return result;
}

static struct vec choose(struct call *call)
{
    return blend(call, &call->args[1], &call->args[2]);
}

/* Rounds, as Python's arithmetic does. */
static struct vec int_to_float(struct call *call)
{
    struct vec result = call_result(call);
    double *restrict out = result.floats;
    const int64_t *in = call->args[0].ints;
    for (size_t row = 0, count = call->frame->count; row < count; row++)
        out[row] = (double)in[row];
    result.nulls = call->args[0].nulls;
    return result;
}

static struct vec bool_to_int(struct call *call)
{
    struct vec result = call_result(call);
    int64_t *restrict out = result.ints;
    const uint8_t *in = call->args[0].bools;
    for (size_t row = 0, count = call->frame->count; row < count; row++)
        out[row] = in[row];
    result.nulls = call->args[0].nulls;
    return result;
}

static struct value same_value(struct call *call, const struct value *args)
{
    (void)call;
    return args[0];
}

/* The same values in another type. */
static struct vec convert(struct call *call)
{
    if (type_equal(call->args[0].type, call->expr->type))
        return call->args[0];
    bool widens = call_kind(call, 0) == KIND__INT && call->expr->type->kind == KIND__FLOAT;
    if (widens && floats_hold(call->args[0].ints, call->frame->count))
        return int_to_float(call);
    return call_each_row(call);
}

/* The same vector, with or without a logical type. */
static struct vec relabel(struct call *call)
{
    struct vec result = call->args[0];
    result.type = call->expr->type;
    return result;
}

static struct value raise_error(struct call *call, const struct value *args)
{
    return call_fail(call, "%.*s", STR_ARGS(args[0].text));
}

/* What stands for an operation on a column that has only ever held None. */
static struct vec all_none(struct call *call)
{
    return vec_new_null(call->frame->arena, call->expr->type, call->frame->count);
}

const struct kernel ISA_NAME(logic_kernels)[] = {
    {"bool", .column = truth},
    {"not", .column = negate},
    {"is_none", .column = is_none},
    {"choose", .column = choose},
    {"int_to_float", .column = int_to_float},
    {"bool_to_int", .column = bool_to_int},
    {"convert", .column = convert, .row = same_value},
    {"relabel", .column = relabel},
    {"raise", .row = raise_error},
    {"none", .column = all_none},
    {0},
};
