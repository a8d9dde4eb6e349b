/*
 * Finding the columns that nothing reads.
 *
 * Only a field that reaches a step unchanged and under its own name is ever pruned, so a dead
 * letter can still take it from the row's record. Whatever is computed is always computed, so that
 * a row fails or not whatever happens to it further down.
 */
#include "control/plan/draft.h"

static void use_all(struct draft_op *producer)
{
    for (size_t i = 0; i < producer->op->n_live; i++)
        producer->op->live[i] = true;
    producer->whole_row_used = true;
}

static void use_expr(struct draft_op *producer, const Expr *expr)
{
    if (expr->op == EXPR_OP__COLUMN)
        producer->op->live[expr->index] = true;
    if (expr->op == EXPR_OP__WHOLE_ROW)
        use_all(producer);
    for (size_t i = 0; i < expr->n_args; i++)
        use_expr(producer, expr->args[i]);
}

static bool only_passes_on(const Operator *op, size_t index, const Type *input)
{
    const Expr *expr = op->exprs[index];
    return op->kind_case == OPERATOR__KIND_PROJECT && op->type && expr->op == EXPR_OP__COLUMN &&
           strcmp(input->fields[expr->index]->name, op->type->fields[index]->name) == 0;
}

static void use_input(const struct draft_op *consumer, struct draft_op *producer)
{
    const Operator *op = consumer->op;
    const Type *input = producer->op->type;
    if (consumer->use == COLUMNS_ALL || op->error_type)
        use_all(producer);
    if (consumer->use == COLUMNS_PASSED || consumer->use == COLUMNS_NAMED)
        producer->whole_row_used |= consumer->whole_row_used;
    for (size_t i = 0; consumer->use == COLUMNS_PASSED && i < input->n_fields; i++)
        producer->op->live[i] |= op->live[i];
    for (size_t i = 0; i < op->n_exprs; i++)
        if (!only_passes_on(op, i, input) || op->live[i])
            use_expr(producer, op->exprs[i]);
}

void mark_live_columns(struct planner *planner)
{
    for (size_t i = 0; i < planner->op_count; i++) {
        Operator *op = planner->ops[i].op;
        op->n_live = op->type ? op->type->n_fields : 0;
        op->live = arena_zalloc(planner->arena, op->n_live * sizeof *op->live);
        if (op->type && type_has_overflow(op->type))
            op->live[op->n_live - 1] = true;
    }
    for (size_t i = planner->op_count; i--;) {
        const struct draft_op *consumer = &planner->ops[i];
        Operator *op = consumer->op;
        for (size_t j = 0; j < op->n_inputs; j++)
            if (op->inputs[j]->port != PORT__ERRORS)
                use_input(consumer, &planner->ops[op->inputs[j]->producer]);
        if (op->kind_case == OPERATOR__KIND_DECODE)
            op->decode->whole_row_used = consumer->whole_row_used;
    }
}
