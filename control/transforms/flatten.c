#include "control/transforms/transforms.h"

/* The planner has already merged the inputs, as it does for any step. This only counts the rows. */
static bool plan_flatten(struct planning *p)
{
    planning_project_onto(p, p->rows.type);
    return true;
}

const struct transform flatten_transform = {
    .name = "Flatten",
    .role = TRANSFORM_INNER,
    .keys = KEYS(NULL),
    .plan = plan_flatten,
};
