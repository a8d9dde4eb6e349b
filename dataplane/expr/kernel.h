/*
 * Kernels: what a CALL runs. Each file of them exports one table, which kernel.c lists; the
 * compiler's tables in control/expr say which arguments each kernel may be given.
 */
#pragma once

#include "dataplane/base/isa.h"
#include "dataplane/data/fault.h"
#include "dataplane/expr/value.h"
#include "include/expr.pb-c.h"

#define INT_OVERFLOW_MESSAGE "the result does not fit in a 64-bit integer"

/* What the kernels of one program share while they evaluate a batch. */
struct frame {
    struct arena *arena;
    struct faults *faults;
    size_t count;
    const uint8_t *active; /* 1 for each row that takes this branch; NULL when all do */
    size_t row;            /* the one that call_fail() fails */
    struct buffer text;    /* scratch space, for call_text() */
    size_t ceiling_bytes;  /* rows fail once the arena holds more than this */
    bool outgrown;         /* and one has */
};

struct call {
    const struct kernel *kernel;
    const Expr *expr;
    struct frame *frame;
    size_t arg_count;
    struct vec *args;
    /* For each argument: its value, if that is the same in every row of every batch, or NULL. */
    const struct value **constants;
    void *prepared;
};

/*
 * A kernel has `column`, `row` or both. Rows where an argument is None against its `if_none` have
 * failed before either runs.
 */
struct kernel {
    const char *name; /* NULL ends a table */
    /* Computes every row, even those that are null, failed or inactive. */
    struct vec (*column)(struct call *call);
    /* Computes one live row. The result is converted to the call's type, as by vec_of_values(). */
    struct value (*row)(struct call *call, const struct value *args);
    int variant; /* tells apart the kernels that share a function */
    /* Optional: makes `prepared` from the constants, in an arena that lives as long. */
    void *(*prepare)(const struct call *call, struct arena *arena);
    /* Optional: frees what `prepared` holds outside that arena. */
    void (*release)(void *prepared);
};

extern const struct kernel builtin_kernels[], container_kernels[], datetime_kernels[],
    datetime_format_kernels[], datetime_parse_kernels[], event_time_kernels[], format_kernels[],
    hashlib_kernels[], ipaddress_kernels[], iteration_kernels[], json_kernels[], math_kernels[],
    re_kernels[], sequence_kernels[], string_kernels[];
extern ISA_DECLARE(const struct kernel, arithmetic_kernels, []);
extern ISA_DECLARE(const struct kernel, comparison_kernels, []);
extern ISA_DECLARE(const struct kernel, logic_kernels, []);

const struct kernel *kernel_find(const char *name);

/* Fails the row being visited, for want of memory. Returns false. */
COLD bool call_fail_outgrown(struct call *call);

static inline bool frame_has_room(const struct frame *frame)
{
    return LIKELY(frame->arena->held_bytes <= frame->ceiling_bytes);
}

/* Moves to a row, and returns whether it is live: active, and not failed. */
static inline bool call_visit(struct call *call, size_t row)
{
    struct frame *frame = call->frame;
    frame->row = row;
    return (!frame->active || frame->active[row]) && !faults_has(frame->faults, row) &&
           (frame_has_room(frame) || call_fail_outgrown(call));
}

/* Fails the row being visited. Returns None, for `return call_fail(...)`. */
COLD PRINTF_LIKE(2) struct value call_fail(struct call *call, const char *format, ...);

/* Fails the live rows in which argument `index` is None. */
void call_reject_nones(struct call *call, size_t index);

/* Runs the kernel's `row` on each live row: the general case of a kernel that has both. */
struct vec call_each_row(struct call *call);

/*
 * A vector of one value for each row. A value that the type cannot hold exactly fails its row:
 * the only conversions are from an integer to a float, and to JSON.
 */
struct vec vec_of_values(struct call *call, const Type *type, const struct value *values);

/* The call's result, uninitialised. */
static inline struct vec call_result(const struct call *call)
{
    const Type *type = call->expr->type;
    size_t size = call->frame->count * (type->kind == KIND__BOOL ? 1 : kind_width(type->kind));
    return (struct vec){.type = type, .data = arena_alloc(call->frame->arena, size)};
}

static inline Kind call_kind(const struct call *call, size_t index)
{
    return type_apparent_kind(call->args[index].type);
}

/* An argument that may be left out, or None: in which case NULL. */
static inline const struct value *call_optional(const struct call *call, const struct value *args,
                                                size_t index)
{
    return index < call->arg_count && args[index].kind != VALUE_NONE ? &args[index] : NULL;
}

static inline const char *call_quote(const struct call *call, struct value value)
{
    return value_quote(call->frame->arena, value);
}

/* Whether a result may be `count` pieces of `size` bytes. If not, fails the row. */
bool call_allows(struct call *call, size_t count, size_t size);

/* An empty buffer in which to build a result, and that result as a STR or BYTES value. */
static inline struct buffer *call_text(struct call *call)
{
    call->frame->text.len = 0;
    return &call->frame->text;
}

struct value call_text_value(struct call *call, enum value_kind kind);
