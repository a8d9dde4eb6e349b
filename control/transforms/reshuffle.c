#include "control/transforms/transforms.h"

static bool plan_reshuffle(struct planning *p)
{
    planning_add(p, OPERATOR__KIND_DEAL, p->rows.type, COLUMNS_ALL)->deal =
        PLAN_NEW(p->arena, Deal, deal);
    planning_explain(p, "deals the rows evenly to all workers");
    p->rows.shuffled = true;
    return true;
}

const struct transform reshuffle_transform = {
    .name = "Reshuffle",
    .role = TRANSFORM_INNER,
    .keys = KEYS(NULL),
    .plan = plan_reshuffle,
};
