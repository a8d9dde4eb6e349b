/* GroupIntoBatches is a GroupByKey with a trigger of its own. */
#include "control/transforms/grouping.h"
#include "control/transforms/transforms.h"
#include "control/transforms/triggers.h"

static Trigger *read_trigger(struct planning *p, int64_t size)
{
    const char *key = "max_buffering_duration_secs";
    int64_t wait_us = config_duration_us(&p->config, key, 0);
    if (wait_us < 0)
        config_fail(&p->config, config_get(&p->config, key), "`%s` cannot be negative.", key);
    Trigger *any = trigger_of(p->arena, TRIGGER_KIND__AFTER_ANY, 0,
                              trigger_of(p->arena, TRIGGER_KIND__AFTER_COUNT, size, NULL));
    if (wait_us)
        trigger_add_part(p->arena, any,
                         trigger_of(p->arena, TRIGGER_KIND__AFTER_PROCESSING_TIME, wait_us, NULL));
    return trigger_of(p->arena, TRIGGER_KIND__REPEATEDLY, 0, any);
}

static bool plan_group_into_batches(struct planning *p)
{
    const struct config *config = &p->config;
    Batching *batching = PLAN_NEW(p->arena, Batching, batching);
    batching->most_bytes = config_bytes(config, "batch_size_bytes", 0);
    batching->sharded = config_bool(config, "with_sharded_key", false);
    if (!batching->most_bytes)
        config_require(config, "batch_size", "100");
    Trigger *trigger = read_trigger(p, config_int(config, "batch_size", 1, INT32_MAX, INT32_MAX));

    struct grouping g = grouping_start(p);
    g.combine->batching = batching;
    Expr *row = expr_whole_row(p->arena, p->rows.type);
    return grouping_add_keys(&g, "group_by") &&
           grouping_add_aggregate(&g, NULL, "values", COMBINER__GROUP, row,
                                  type_list(p->arena, row->type)) &&
           grouping_finish_with_trigger(&g, trigger);
}

const struct transform group_into_batches_transform = {
    .name = "GroupIntoBatches",
    .role = TRANSFORM_INNER,
    .keys = KEYS("group_by", "batch_size", "batch_size_bytes", "max_buffering_duration_secs",
                 "with_sharded_key"),
    .plan = plan_group_into_batches,
};
