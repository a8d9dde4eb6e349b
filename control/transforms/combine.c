/* Combine; and GroupByKey and Top, which are Combines that keep whole rows. */
#include "control/transforms/aggregates.h"
#include "control/transforms/transforms.h"
#include "include/bounds.h"

static bool plan_combine(struct planning *p)
{
    struct grouping g = grouping_start(p);
    const struct node *setting =
        config_require(&p->config, "combine", "{total: {value: price, fn: sum}}");
    const struct node *aggregates = config_within(&p->config, setting).map;
    if (!config_require(&p->config, "group_by", "user") || !grouping_add_keys(&g, "group_by"))
        return false;
    for (size_t i = 0; i < aggregates->count; i++)
        if (!aggregate_add(&g, aggregates->items[i]))
            return false;
    return grouping_finish(&g);
}

static bool plan_group_by_key(struct planning *p)
{
    struct grouping g = grouping_start(p);
    if (!config_require(&p->config, "group_by", "user") || !grouping_add_keys(&g, "group_by"))
        return false;
    Expr *row = expr_whole_row(p->arena, p->rows.type);
    return grouping_add_aggregate(&g, NULL, "values", COMBINER__GROUP, row,
                                  type_list(p->arena, row->type)) &&
           grouping_finish(&g);
}

static bool plan_top(struct planning *p)
{
    const struct config *config = &p->config;
    struct grouping g = grouping_start(p);
    config_require(config, "n", "10");
    uint32_t limit = (uint32_t)config_int(config, "n", 1, MAX_TOP_ROWS, 1);
    const struct node *order_by = config_require(config, "order_by", "price");
    if (!grouping_add_keys(&g, "group_by"))
        return false;
    Expr *row = expr_whole_row(p->arena, p->rows.type);
    Expr *ranked = aggregate_ranked(p, row, order_by);
    Aggregate *top = ranked ? grouping_add_aggregate(&g, NULL, "values", COMBINER__TOP, ranked,
                                                     type_list(p->arena, row->type))
                            : NULL;
    if (!top)
        return false;
    top->limit = limit;
    top->least = config_bool(config, "reverse", false);
    return grouping_finish(&g);
}

const struct transform combine_transform = {
    .name = "Combine",
    .role = TRANSFORM_INNER,
    .keys = KEYS("group_by", "combine", "language"),
    .plan = plan_combine,
};

const struct transform group_by_key_transform = {
    .name = "GroupByKey",
    .role = TRANSFORM_INNER,
    .keys = KEYS("group_by"),
    .plan = plan_group_by_key,
};

const struct transform top_transform = {
    .name = "Top",
    .role = TRANSFORM_INNER,
    .keys = KEYS("n", "order_by", "reverse", "group_by", "language"),
    .plan = plan_top,
};
