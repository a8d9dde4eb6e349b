#include "dataplane/ops/evaluating.h"

#include "include/bounds.h"

bool evaluating_open(struct op *op, struct error *error)
{
    (void)error;
    struct evaluating *self = (struct evaluating *)op;
    self->programs = must_alloc(op->plan->n_exprs * sizeof(void *));
    for (size_t i = 0; i < op->plan->n_exprs; i++)
        self->programs[i] = program_new(op->plan->exprs[i]);
    return true;
}

void evaluating_close(struct op *op)
{
    struct evaluating *self = (struct evaluating *)op;
    for (size_t i = 0; i < op->plan->n_exprs; i++)
        program_free(self->programs[i]);
    free(self->programs);
}

struct vec *evaluate_all(struct op *op, const struct batch *batch, struct faults *faults)
{
    struct evaluating *self = (struct evaluating *)op;
    struct vec *results = ARENA_ARRAY(faults->arena, struct vec, op->plan->n_exprs);
    for (size_t i = 0; i < op->plan->n_exprs; i++) {
        const Expr *expr = op->plan->exprs[i];
        /* A column that is only passed on may have been pruned, and then stays so. */
        results[i] = expr->op == EXPR_OP__COLUMN ? batch->columns[expr->index]
                                                 : program_run(self->programs[i], batch, faults);
    }
    return results;
}

/* The bytes of text in some rows, however often they share them. It stops soon after `most`. */
static size_t text_bytes(const struct vec *vec, struct span rows, size_t most)
{
    size_t total = 0;
    if (!vec->type)
        return 0;
    if (kind_width(vec->type->kind) == sizeof(struct str))
        for (size_t i = 0; i < rows.count; i++)
            total += vec->strs[rows.start + i].len;
    else if (vec->type->kind == KIND__LIST || vec->type->kind == KIND__MAP)
        for (size_t i = 0; i < rows.count && total <= most; i++) {
            struct span items = vec->spans[rows.start + i];
            total += items.count * sizeof(int64_t) + text_bytes(vec->children, items, most);
        }
    for (size_t i = 0; i < vec->type->n_fields; i++)
        total += text_bytes(&vec->children[i], rows, most);
    return total;
}

/* Counts the results at the size that they will have once they are written or kept. */
static bool is_too_large(const struct evaluating *self, const struct evaluated *part,
                         size_t held_before)
{
    size_t total = 0;
    for (size_t i = 0; i < self->op.plan->n_exprs; i++) {
        if (program_outgrew(self->programs[i]))
            return true;
        if (self->op.plan->exprs[i]->op != EXPR_OP__COLUMN)
            total += text_bytes(&part->results[i], (struct span){0, part->batch->count},
                                MAX_EXPRESSION_BYTES);
    }
    return MAX(total, part->faults.arena->held_bytes - held_before) > MAX_EXPRESSION_BYTES;
}

static const struct batch *rows_of(struct arena *arena, const struct batch *batch, struct span span)
{
    if (span.count == batch->count)
        return batch;
    uint32_t *rows = ARENA_ARRAY(arena, uint32_t, span.count);
    for (uint32_t i = 0; i < span.count; i++)
        rows[i] = span.start + i;
    return batch_take(arena, batch, rows, span.count);
}

struct evaluated evaluate_part(struct op *op, const struct batch *batch, uint64_t *cursor)
{
    /* The cursor has the next row, and above that the number of rows that fitted last time. */
    struct span span = {(uint32_t)*cursor, *cursor ? (uint32_t)(*cursor >> 32) : batch->count};
    span.count = MIN(span.count, batch->count - span.start);
    struct arena *arena = op_scratch(op);
    struct arena_mark mark = arena_mark(arena);
    size_t held_before = arena->held_bytes;
    for (;; span.count = (span.count + 3) / 4) {
        struct evaluated part = {.batch = rows_of(arena, batch, span)};
        part.faults = op_faults(op, part.batch);
        part.results = evaluate_all(op, part.batch, &part.faults);
        if (span.count <= 1 || !is_too_large((struct evaluating *)op, &part, held_before)) {
            *cursor = (uint64_t)span.count << 32 | (span.start + span.count);
            part.next = span.start + span.count < batch->count ? PROCESS_MORE : PROCESS_DONE;
            return part;
        }
        arena_rewind(arena, mark);
    }
}
