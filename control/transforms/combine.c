/* Combine, and GroupByKey, which is a Combine that collects whole rows. */
#include "control/transforms/callable.h"
#include "control/transforms/grouping.h"
#include "control/transforms/transforms.h"

/* In the order of the plan's Combiner. */
#define FUNCTIONS KEYS("count", "sum", "mean", "min", "max", "group")

/* NULL if the function does not take such values. */
static const Type *result_type(struct arena *arena, Combiner function, const Type *value)
{
    bool countable = value->kind == KIND__BOOL || value->kind == KIND__NULL;
    switch (function) {
    case COMBINER__COUNT:
        return type_new(arena, KIND__INT);
    case COMBINER__SUM:
        return countable ? type_new(arena, KIND__INT) : type_is_number(value) ? value : NULL;
    case COMBINER__MEAN:
        return countable || type_is_number(value) ? type_new(arena, KIND__FLOAT) : NULL;
    case COMBINER__GROUP:
        return type_list(arena, value);
    default:
        return value->kind <= KIND__BYTES ? value : NULL;
    }
}

/* Takes `fn` and `value` from `name: sum`, `{fn: sum}` or `{value: x, fn: {type: sum}}`. */
static Combiner read_aggregate(struct planning *p, const struct node *spec,
                               const struct node **value)
{
    struct config config = config_within(&p->config, node_is_scalar(spec) ? NULL : spec);
    config_allow(&config, KEYS("fn", "value"));
    *value = config_get(&config, "value");
    const struct node *fn = config.map ? config_require(&config, "fn", "sum") : spec;
    if (fn && fn->kind == NODE_MAP) {
        config = config_within(&config, fn);
        config_allow(&config, KEYS("type"));
        fn = config_require(&config, "type", "sum");
    }
    for (int i = 0; fn && FUNCTIONS[i]; i++)
        if (strcmp(fn->text, FUNCTIONS[i]) == 0)
            return (Combiner)i;
    if (fn)
        config_fail(&config, fn, "there is no function %s. %s", node_describe(p->arena, fn),
                    keys_include(KEYS("avg", "average"), fn->text)
                        ? "Did you mean 'mean'?"
                        : config_alternatives(p->arena, fn->text, FUNCTIONS));
    return COMBINER__COUNT;
}

static bool add_aggregate(struct planning *p, struct grouping *g, const struct node *spec)
{
    const struct node *setting;
    Combiner function = read_aggregate(p, spec, &setting);
    if (!config_ok(&p->config))
        return false;
    /* With no `value`, the result's name is the field's. A count needs neither. */
    Expr *value = NULL;
    if (setting || function != COMBINER__COUNT) {
        value = setting ? callable_compile(p, setting)
                        : callable_field(p, &(struct node){.text = spec->key, .line = spec->line});
        if (!value)
            return false;
    }
    if (function == COMBINER__COUNT && (!value || value->op == EXPR_OP__COLUMN))
        value = expr_compile(p->arena, p->rows.type, "0", EXPR_EXPRESSION, p->config.error);
    if (function != COMBINER__COUNT && function != COMBINER__GROUP)
        value = expr_concrete(p->arena, value);

    const Type *type = result_type(p->arena, function, value->type);
    if (!type)
        return config_fail(&p->config, spec,
                           "'%s' cannot take the %s of values of type %s. Convert them first, as "
                           "with `value: float(x)`.",
                           spec->key, FUNCTIONS[function], type_describe(p->arena, value->type));
    return grouping_add_aggregate(g, spec, spec->key, function, value, type);
}

static bool plan_combine(struct planning *p)
{
    struct grouping g = grouping_start(p);
    const struct node *setting =
        config_require(&p->config, "combine", "{total: {value: price, fn: sum}}");
    const struct node *aggregates = config_within(&p->config, setting).map;
    if (!config_require(&p->config, "group_by", "user") || !grouping_add_keys(&g, "group_by"))
        return false;
    for (size_t i = 0; i < aggregates->count; i++)
        if (!add_aggregate(p, &g, aggregates->items[i]))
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
