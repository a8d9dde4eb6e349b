/* Combine, and GroupByKey, which is a Combine that collects whole rows. */
#include "control/transforms/callable.h"
#include "control/transforms/transforms.h"
#include "dataplane/data/window.h"

/* In the order of the plan's Combiner. */
#define FUNCTIONS KEYS("count", "sum", "mean", "min", "max", "group")

struct grouping {
    Combine *combine;
    Type *type;
    Expr **exprs;
    size_t count;
};

static bool add_output(struct planning *p, struct grouping *g, const struct node *at,
                       const char *name, Expr *expr, const Type *type)
{
    if (type_find_field(g->type, name) >= 0)
        return config_fail(&p->config, at,
                           "the result would have two fields named '%s'. Rename one.", name);
    type_add_field(p->arena, g->type, name, type);
    ARENA_PUSH(p->arena, g->exprs, g->count, expr);
    return true;
}

static bool start_grouping(struct planning *p, struct grouping *g)
{
    *g = (struct grouping){.combine = PLAN_NEW(p->arena, Combine, combine),
                           .type = type_new(p->arena, KIND__ROW)};
    config_require(&p->config, "group_by", "user");
    const struct node *keys = config_list(&p->config, "group_by");
    for (size_t i = 0; i < keys->count; i++) {
        Expr *key = callable_field(p, keys->items[i]);
        if (!key || !add_output(p, g, keys->items[i], keys->items[i]->text, key, key->type))
            return false;
    }
    return config_ok(&p->config);
}

static bool finish_grouping(struct planning *p, const struct grouping *g)
{
    if (p->rows.unbounded && windows_are_global(p->rows.windowing))
        return config_fail(
            &p->config, NULL,
            "a stream's global window never closes, so this would never give a result. Before "
            "it, add a WindowInto step, as in `windowing: {type: fixed, size: 10s}`.");
    Operator *op = planning_add(p, OPERATOR__KIND_COMBINE, g->type, COLUMNS_NONE);
    op->combine = g->combine;
    op->combine->windowing = (Windowing *)p->rows.windowing;
    op->combine->sliced = p->rows.sliced;
    op->exprs = g->exprs;
    op->n_exprs = g->count;
    planning_explain(p, "combines on each worker, then shuffles partial results by key%s",
                     p->rows.sliced ? "; overlapping windows share their slices" : "");
    p->rows.sliced = false;
    p->rows.shuffled = true;
    return true;
}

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
    ARENA_PUSH(p->arena, g->combine->combiners, g->combine->n_combiners, function);
    return add_output(p, g, spec, spec->key, value, type);
}

static bool plan_combine(struct planning *p)
{
    struct grouping g;
    const struct node *setting =
        config_require(&p->config, "combine", "{total: {value: price, fn: sum}}");
    const struct node *aggregates = config_within(&p->config, setting).map;
    if (!start_grouping(p, &g))
        return false;
    for (size_t i = 0; i < aggregates->count; i++)
        if (!add_aggregate(p, &g, aggregates->items[i]))
            return false;
    return finish_grouping(p, &g);
}

static bool plan_group_by_key(struct planning *p)
{
    struct grouping g;
    if (!start_grouping(p, &g))
        return false;
    ARENA_PUSH(p->arena, g.combine->combiners, g.combine->n_combiners, COMBINER__GROUP);
    Expr *row = expr_whole_row(p->arena, p->rows.type);
    return add_output(p, &g, NULL, "values", row, type_list(p->arena, row->type)) &&
           finish_grouping(p, &g);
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
