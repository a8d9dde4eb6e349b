/* Deduplicate is a grouping that gives each key's first row at once. */
#include "control/transforms/grouping.h"
#include "control/transforms/transforms.h"
#include "include/bounds.h"

static int64_t read_duration(struct planning *p, const char *key)
{
    return config_get(&p->config, key) ? config_positive_duration_us(&p->config, key) : 0;
}

static Deduplication *read_durations(struct planning *p)
{
    Deduplication *plan = PLAN_NEW(p->arena, Deduplication, deduplication);
    int64_t processing_us = read_duration(p, "processing_time_duration");
    int64_t event_us = read_duration(p, "event_time_duration");
    /* What a bounded job gives must not depend on how fast it runs. */
    if (p->rows.unbounded) {
        plan->processing_time_us =
            processing_us || event_us ? processing_us : DEFAULT_DEDUPLICATION_US;
        plan->event_time_us = event_us;
    }
    return plan;
}

/* A field that is no part of the key is the best of one value. */
static bool carry_field(struct grouping *g, const Field *field, Expr *value)
{
    struct arena *arena = g->p->arena;
    Expr *ranked[] = {value, expr_row_time(arena)};
    Type *type = type_new(arena, KIND__ROW);
    type_add_field(arena, type, "value", ranked[0]->type);
    type_add_field(arena, type, "rank", ranked[1]->type);
    return grouping_add_aggregate(g, NULL, field->name, COMBINER__BEST,
                                  expr_row(arena, type, ranked), field->type);
}

static bool plan_deduplicate(struct planning *p)
{
    const Type *input = p->rows.type;
    struct grouping g = grouping_start(p);
    g.combine->deduplication = read_durations(p);
    g.use = COLUMNS_ALL;
    bool by_key = config_get(&p->config, "group_by");
    if (!grouping_add_keys(&g, "group_by"))
        return false;
    for (size_t i = 0; i < input->n_fields; i++) {
        const Field *field = input->fields[i];
        if (type_find_field(g.type, field->name) >= 0)
            continue;
        Expr *value = expr_column(p->arena, input, i);
        if (!(by_key ? carry_field(&g, field, value)
                     : grouping_add_key(&g, NULL, field->name, value)))
            return false;
        g.type->fields[g.type->n_fields - 1]->overflow = field->overflow;
    }
    if (!grouping_finish_with_trigger(&g, NULL))
        return false;
    if (by_key)
        planning_project_onto(p, input);
    return true;
}

const struct transform deduplicate_transform = {
    .name = "Deduplicate",
    .role = TRANSFORM_INNER,
    .keys = KEYS("group_by", "processing_time_duration", "event_time_duration"),
    .plan = plan_deduplicate,
};
