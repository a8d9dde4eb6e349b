#include "dataplane/expr/kernel.h"

#include "include/bounds.h"

const struct kernel *kernel_find(const char *name)
{
    const struct kernel *tables[] = {
        ISA_PICK(arithmetic_kernels),
        ISA_PICK(comparison_kernels),
        ISA_PICK(logic_kernels),
        builtin_kernels,
        container_kernels,
        datetime_kernels,
        datetime_format_kernels,
        datetime_parse_kernels,
        event_time_kernels,
        format_kernels,
        hashlib_kernels,
        ipaddress_kernels,
        iteration_kernels,
        json_kernels,
        math_kernels,
        re_kernels,
        sequence_kernels,
        string_kernels,
    };
    for (size_t i = 0; i < LENGTH_OF(tables); i++)
        for (const struct kernel *kernel = tables[i]; kernel->name; kernel++)
            if (strcmp(kernel->name, name) == 0)
                return kernel;
    UNREACHABLE();
}

struct value call_fail(struct call *call, const char *format, ...)
{
    struct frame *frame = call->frame;
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(frame->arena, format, args);
    va_end(args);
    faults_add(frame->faults, frame->row, REASON__FAILED, "%s", message);
    return NONE;
}

bool call_fail_outgrown(struct call *call)
{
    call->frame->outgrown = true;
    call_fail(call, "the expression needs more than the limit of %lu MiB of memory",
              MAX_EXPRESSION_BYTES / MIB);
    return false;
}

/* As Python would see it: an integer beside a float was widened only for the kernel. */
static const char *argument_type_name(const struct call *call, size_t index)
{
    struct value value = value_at(call->frame->arena, &call->args[index], call->frame->row);
    if (value.kind == VALUE_FLOAT && strcmp(call->expr->args[index]->kernel, "int_to_float") == 0)
        value.kind = VALUE_INT;
    return value_type_name(value);
}

COLD static void fail_none(struct call *call, const char *template)
{
    struct buffer *message = call_text(call);
    for (const char *p = template; *p; p++) {
        if (*p == '$')
            buffer_append(message, str_of(argument_type_name(call, (size_t)(*++p - '0'))));
        else
            buffer_put(message, *p);
    }
    call_fail(call, "%.*s", STR_ARGS(buffer_view(message)));
}

void call_reject_nones(struct call *call, size_t index)
{
    const uint8_t *nulls = call->args[index].nulls, *active = call->frame->active;
    size_t count = call->frame->count;
    uint8_t found = 0;
    for (size_t row = 0; row < count; row++)
        found |= nulls[row] & (active ? active[row] : 1);
    for (size_t row = 0; found && row < count; row++)
        if (nulls[row] && call_visit(call, row))
            fail_none(call, call->expr->if_none[index]);
}

/* Field by field, with the kind known: several times quicker than value_at() for each row. */
static ALWAYS_INLINE void load_scalars(const struct vec *vec, size_t count, enum value_kind kind,
                                       struct value *restrict out, size_t stride)
{
    const uint8_t *nulls = vec->nulls;
    const struct str *strs = vec->strs;
    const int64_t *words = vec->ints;
    Logical logical = kind == VALUE_LOGICAL ? vec->type->logical : LOGICAL__ONLY_ITS_KIND;
    for (size_t row = 0; row < count; row++, out += stride) {
        out->kind = nulls && nulls[row] ? VALUE_NONE : kind;
        out->logical = logical;
        if (kind == VALUE_STR || kind == VALUE_LOGICAL)
            out->text = strs[row];
        else
            out->integer = words[row];
    }
}

/* Puts an argument's value for each row in every `arg_count`th place of `out`. */
static void load_argument(struct call *call, size_t index, struct value *restrict out)
{
    const struct vec *vec = &call->args[index];
    const struct value *constant = call->constants[index];
    size_t count = call->frame->count, stride = call->arg_count;
    if (constant)
        for (size_t row = 0; row < count; row++)
            out[row * stride] = *constant;
    else if (call_kind(call, index) == KIND__INT)
        load_scalars(vec, count, VALUE_INT, out, stride);
    else if (vec->type->kind == KIND__FLOAT)
        load_scalars(vec, count, VALUE_FLOAT, out, stride);
    else if (vec->type->kind == KIND__STRING && vec->type->logical)
        load_scalars(vec, count, VALUE_LOGICAL, out, stride);
    else if (vec->type->kind == KIND__STRING)
        load_scalars(vec, count, VALUE_STR, out, stride);
    else
        for (size_t row = 0; row < count; row++)
            out[row * stride] =
                call_visit(call, row) ? value_at(call->frame->arena, vec, row) : NONE;
}

struct vec call_each_row(struct call *call)
{
    struct frame *frame = call->frame;
    size_t count = frame->count, stride = call->arg_count;
    struct value *args = ARENA_ARRAY(frame->arena, struct value, count * stride);
    struct value *results = ARENA_ARRAY(frame->arena, struct value, count);
    for (size_t i = 0; i < stride; i++)
        load_argument(call, i, args + i);
    __auto_type compute = call->kernel->row;
    bool all_live = !frame->active && !frame->faults->failed_count;
    for (size_t row = 0; row < count; row++) {
        frame->row = row;
        results[row] = (all_live && frame_has_room(frame)) || call_visit(call, row)
                           ? compute(call, args + row * stride)
                           : NONE;
    }
    return vec_of_values(call, call->expr->type, results);
}

bool call_allows(struct call *call, size_t count, size_t size)
{
    size_t total;
    if (!__builtin_mul_overflow(count, size, &total) && total <= MAX_ROW_BYTES)
        return true;
    call_fail(call, "the result would be larger than the limit of %lu MiB", MAX_ROW_BYTES / MIB);
    return false;
}

struct value call_text_value(struct call *call, enum value_kind kind)
{
    struct str text = buffer_view(&call->frame->text);
    if (!call_allows(call, 1, text.len))
        return NONE;
    char *copy = arena_alloc(call->frame->arena, text.len);
    memcpy(copy, text.ptr, text.len);
    return (struct value){kind, .text = {copy, text.len}};
}
