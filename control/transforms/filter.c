#include "control/transforms/callable.h"
#include "control/transforms/transforms.h"

static bool plan_filter(struct planning *p)
{
    Expr *keep = callable_compile(p, config_require(&p->config, "keep", "price > 100"));
    if (!keep)
        return false;
    Operator *op = planning_add(p, OPERATOR__KIND_FILTER, p->rows.type, COLUMNS_PASSED);
    op->filter = PLAN_NEW(p->arena, Filter, filter);
    ARENA_PUSH(p->arena, op->exprs, op->n_exprs, expr_truth(p->arena, keep));
    return planning_handle_errors(p, op, op->type);
}

const struct transform filter_transform = {
    .name = "Filter",
    .role = TRANSFORM_INNER,
    .keys = KEYS("keep", "language", "error_handling"),
    .plan = plan_filter,
};
