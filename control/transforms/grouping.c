#include "control/transforms/grouping.h"

#include "control/transforms/callable.h"
#include "control/transforms/transforms.h"
#include "control/transforms/triggers.h"
#include "dataplane/data/window.h"

struct grouping grouping_start(struct planning *p)
{
    return (struct grouping){
        .p = p,
        .combine = PLAN_NEW(p->arena, Combine, combine),
        .type = type_new(p->arena, KIND__ROW),
    };
}

static bool add_output(struct grouping *g, const struct node *at, const char *name, Expr *expr,
                       const Type *type)
{
    if (type_find_field(g->type, name) >= 0)
        return config_fail(&g->p->config, at,
                           "the result would have two fields named '%s'. Rename one.", name);
    type_add_field(g->p->arena, g->type, name, type);
    ARENA_PUSH(g->p->arena, g->exprs, g->count, expr);
    return true;
}

bool grouping_add_key(struct grouping *g, const struct node *at, const char *name, Expr *key)
{
    ASSERT(!g->combine->n_aggregates);
    return add_output(g, at, name, key, key->type);
}

bool grouping_add_keys(struct grouping *g, const char *setting)
{
    const struct node *names = config_list(&g->p->config, setting);
    for (size_t i = 0; i < names->count; i++) {
        Expr *key = callable_field(g->p, names->items[i]);
        if (!key || !grouping_add_key(g, names->items[i], names->items[i]->text, key))
            return false;
    }
    return config_ok(&g->p->config);
}

Aggregate *grouping_add_aggregate(struct grouping *g, const struct node *at, const char *name,
                                  Combiner combiner, Expr *input, const Type *result)
{
    if (!add_output(g, at, name, input, result))
        return NULL;
    Aggregate *aggregate = PLAN_NEW(g->p->arena, Aggregate, aggregate);
    aggregate->combiner = combiner;
    aggregate->input = input->type;
    ARENA_PUSH(g->p->arena, g->combine->aggregates, g->combine->n_aggregates, aggregate);
    return aggregate;
}

static Operator *add_operator(struct grouping *g, const Windowing *w)
{
    struct planning *p = g->p;
    g->combine->windowing = (Windowing *)w;
    if (combine_is_keyed(g->combine))
        plan_one_row_per_window(p);
    Operator *op = planning_add(p, OPERATOR__KIND_COMBINE, g->type, g->use);
    op->combine = g->combine;
    op->combine->sliced = p->rows.sliced;
    op->exprs = g->exprs;
    op->n_exprs = g->count;
    if (combine_is_keyed(g->combine))
        planning_explain(p, "shuffles rows in order by key; each key has its own timers");
    else
        planning_explain(p, "combines on each worker, then shuffles partial results by key%s",
                         p->rows.sliced ? "; overlapping windows share their slices" : "");
    if (w->trigger)
        planning_explain(p, "%s panes, with the trigger %s",
                         w->accumulating ? "accumulating" : "discarding",
                         trigger_describe(p->arena, w->trigger));
    p->rows.sliced = false;
    p->rows.shuffled = true;
    return op;
}

Operator *grouping_finish(struct grouping *g)
{
    struct planning *p = g->p;
    const Windowing *w = p->rows.windowing;
    if (p->rows.unbounded && windows_are_global(w) && !trigger_fires_early(w->trigger)) {
        config_fail(&p->config, NULL,
                    "a stream's global window never closes, so this would never give a result. "
                    "Before it, add a WindowInto step, as in `windowing: {type: fixed, size: "
                    "10s}`, or one with a `trigger` that fires early.");
        return NULL;
    }
    Operator *op = add_operator(g, w);
    p->rows.windowing = windowing_continued(p->arena, w);
    return op;
}

Operator *grouping_finish_with_trigger(struct grouping *g, Trigger *trigger)
{
    struct planning *p = g->p;
    if (windows_are_sessions(p->rows.windowing)) {
        config_fail(&p->config, NULL,
                    "this step cannot work in sessions, which change as rows arrive. Put it before "
                    "the WindowInto, or give it `windowing: {type: global}`.");
        return NULL;
    }
    Windowing *w = arena_copy(p->arena, p->rows.windowing, sizeof *w);
    w->trigger = trigger;
    w->accumulating = false;
    return add_operator(g, w);
}
