#include "dataplane/ops/evaluating.h"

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
