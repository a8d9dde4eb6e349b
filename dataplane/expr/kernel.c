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
        event_time_kernels,
        format_kernels,
        math_kernels,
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

COLD static void fail_none(struct call *call, const char *template)
{
    struct frame *frame = call->frame;
    struct buffer *message = call_text(call);
    for (const char *p = template; *p; p++) {
        if (*p == '$') {
            const struct vec *arg = &call->args[*++p - '0'];
            buffer_append(message,
                          str_of(value_type_name(value_at(frame->arena, arg, frame->row))));
        } else {
            buffer_put(message, *p);
        }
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

struct vec call_each_row(struct call *call)
{
    struct frame *frame = call->frame;
    struct value *results = ARENA_ARRAY(frame->arena, struct value, frame->count);
    for (size_t row = 0; row < frame->count; row++) {
        if (!call_visit(call, row)) {
            results[row] = NONE;
            continue;
        }
        for (size_t i = 0; i < call->arg_count; i++)
            if (!call->constants[i])
                call->row_args[i] = value_at(frame->arena, &call->args[i], row);
        results[row] = call->kernel->row(call, call->row_args);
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
