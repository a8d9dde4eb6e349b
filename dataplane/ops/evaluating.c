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

static struct vec evaluate(struct evaluating *self, size_t index, const struct batch *batch,
                           struct faults *faults)
{
    const Expr *expr = self->op.plan->exprs[index];
    /* A column that is only passed on may have been pruned, and then stays so. */
    return expr->op == EXPR_OP__COLUMN ? batch->columns[expr->index]
                                       : program_run(self->programs[index], batch, faults);
}

struct vec *evaluate_all(struct op *op, const struct batch *batch, struct faults *faults)
{
    struct vec *results = ARENA_ARRAY(faults->arena, struct vec, op->plan->n_exprs);
    for (size_t i = 0; i < op->plan->n_exprs; i++)
        results[i] = evaluate((struct evaluating *)op, i, batch, faults);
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

/* Gives up on several rows that need too much, now or once their results are written or kept. */
static bool evaluate_within_limit(struct evaluating *self, struct evaluated *part)
{
    const Operator *plan = self->op.plan;
    struct arena *arena = part->faults.arena;
    struct span rows = {0, part->batch->count};
    size_t held_before = arena->held_bytes, result_bytes = 0;
    part->results = ARENA_ARRAY(arena, struct vec, plan->n_exprs);
    for (size_t i = 0; i < plan->n_exprs; i++) {
        part->results[i] = evaluate(self, i, part->batch, &part->faults);
        if (plan->exprs[i]->op == EXPR_OP__COLUMN || rows.count <= 1)
            continue;
        result_bytes += text_bytes(&part->results[i], rows, MAX_EXPRESSION_BYTES);
        if (program_outgrew(self->programs[i]) ||
            MAX(result_bytes, arena->held_bytes - held_before) > MAX_EXPRESSION_BYTES)
            return false;
    }
    return true;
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
    for (;; span.count = (span.count + 3) / 4) {
        struct evaluated part = {.batch = rows_of(arena, batch, span)};
        part.faults = op_faults(op, part.batch);
        if (evaluate_within_limit((struct evaluating *)op, &part)) {
            *cursor = (uint64_t)span.count << 32 | (span.start + span.count);
            part.next = span.start + span.count < batch->count ? PROCESS_MORE : PROCESS_DONE;
            return part;
        }
        arena_rewind(arena, mark);
    }
}
