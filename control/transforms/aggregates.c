#include "control/transforms/aggregates.h"

#include "control/expr/build.h"
#include "control/transforms/callable.h"

/* One entry of `combine`, while it is planned. */
struct draft {
    struct planning *p;
    struct config config;
    Aggregate aggregate;
    Expr *input; /* the `value`, which a function may convert */
};

struct function {
    const char *name;
    Combiner combiner;
    /* Returns the result's type, or NULL if the function does not take such values. */
    const Type *(*plan)(struct draft *d);
    const char *setting; /* the one that it takes beside `fn` and `value`, if any */
    bool least;
    bool approximate;
};

static const Type *simple_type(const struct draft *d, Kind kind)
{
    return type_new(d->p->arena, kind);
}

static Kind make_concrete(struct draft *d)
{
    d->input = expr_concrete(d->p->arena, d->input);
    return expr_kind(d->input);
}

static bool make_number(struct draft *d)
{
    d->input = expr_as_written(d->p->arena, d->input);
    return make_concrete(d) <= KIND__FLOAT;
}

static bool make_float(struct draft *d)
{
    bool numeric = make_number(d);
    d->input = expr_as_float(d->p->arena, d->input);
    return numeric;
}

/* A field that is only counted need not be decoded. */
static const Type *plan_count(struct draft *d)
{
    if (d->input->op == EXPR_OP__COLUMN)
        d->input = expr_int(d->p->arena, 0);
    return simple_type(d, KIND__INT);
}

static const Type *plan_sum(struct draft *d)
{
    const Type *given = d->input->type;
    if (!make_number(d))
        return NULL;
    return given->logical == LOGICAL__TIMEDELTA
               ? given
               : simple_type(d, MAX(expr_kind(d->input), KIND__INT));
}

static const Type *plan_mean(struct draft *d)
{
    return make_number(d) ? simple_type(d, KIND__FLOAT) : NULL;
}

static const Type *plan_extreme(struct draft *d)
{
    make_concrete(d);
    Expr *sortable = expr_sortable(d->p->arena, d->input);
    if (sortable)
        d->input = sortable;
    return sortable ? sortable->type : NULL;
}

static const Type *plan_truth(struct draft *d)
{
    d->input = expr_truth(d->p->arena, d->input);
    return d->input->type;
}

static const Type *plan_group(struct draft *d)
{
    return type_list(d->p->arena, d->input->type);
}

static const Type *plan_concat(struct draft *d)
{
    if (make_concrete(d) == KIND__NULL)
        d->input = expr_widen(d->p->arena, d->input, plan_group(d));
    return expr_kind(d->input) == KIND__LIST ? d->input->type : NULL;
}

static const Type *plan_best(struct draft *d)
{
    const Type *type = d->input->type;
    d->input = aggregate_ranked(d->p, d->input, config_get(&d->config, "order_by"));
    return type;
}

static const Type *plan_distinct(struct draft *d)
{
    return simple_type(d, KIND__INT);
}

static const Type *plan_spread(struct draft *d)
{
    d->aggregate.population = config_bool(&d->config, "population", false);
    return make_float(d) ? simple_type(d, KIND__FLOAT) : NULL;
}

static void add_fraction(struct draft *d, double fraction)
{
    ARENA_PUSH(d->p->arena, d->aggregate.fractions, d->aggregate.n_fractions, fraction);
}

static const Type *plan_median(struct draft *d)
{
    add_fraction(d, 0.5);
    return make_float(d) ? simple_type(d, KIND__FLOAT) : NULL;
}

static const Type *plan_quantile(struct draft *d)
{
    const struct node *q = config_require(&d->config, "q", "0.99");
    bool several = q && q->kind == NODE_LIST && q->count;
    for (size_t i = 0; q && i < (several ? q->count : 1); i++) {
        const struct node *item = several ? q->items[i] : q;
        double fraction = item->json ? strtod(item->json, NULL) : -1;
        if (fraction < 0 || fraction > 1)
            config_fail(&d->config, item,
                        "`q` should be a number from 0 to 1, such as 0.99, or a list of them, but "
                        "holds %s.",
                        node_describe(d->p->arena, item));
        add_fraction(d, fraction);
    }
    const Type *type = simple_type(d, KIND__FLOAT);
    return !make_float(d) ? NULL : several ? type_list(d->p->arena, type) : type;
}

static const struct function functions[] = {
    {"count", COMBINER__COUNT, .plan = plan_count},
    {"sum", COMBINER__SUM, .plan = plan_sum},
    {"mean", COMBINER__MEAN, .plan = plan_mean},
    {"min", COMBINER__MIN, .plan = plan_extreme},
    {"max", COMBINER__MAX, .plan = plan_extreme},
    {"all", COMBINER__MIN, .plan = plan_truth},
    {"any", COMBINER__MAX, .plan = plan_truth},
    {"group", COMBINER__GROUP, .plan = plan_group},
    {"concat", COMBINER__CONCAT, .plan = plan_concat},
    {"first", COMBINER__BEST, .plan = plan_best, .setting = "order_by", .least = true},
    {"last", COMBINER__BEST, .plan = plan_best, .setting = "order_by"},
    {"count_distinct", COMBINER__DISTINCT, .plan = plan_distinct},
    {"approx_count_distinct", COMBINER__DISTINCT, .plan = plan_distinct, .approximate = true},
    {"median", COMBINER__QUANTILE, .plan = plan_median},
    {"quantile", COMBINER__QUANTILE, .plan = plan_quantile, .setting = "q"},
    {"approx_quantile", COMBINER__QUANTILE, .plan = plan_quantile, .setting = "q",
     .approximate = true},
    {"variance", COMBINER__VARIANCE, .plan = plan_spread, .setting = "population"},
    {"stddev", COMBINER__STDDEV, .plan = plan_spread, .setting = "population"},
};

/* From `sum`, `{fn: sum}` or `{fn: {type: sum}}`. */
static const struct function *find_function(struct config config, const struct node *spec)
{
    if (config.map && !config_get(&config, "fn"))
        config_allow(&config, KEYS("fn", "value", "order_by", "q", "population"));
    const struct node *fn = config.map ? config_require(&config, "fn", "sum") : spec;
    if (fn && fn->kind == NODE_MAP) {
        config = config_within(&config, fn);
        config_allow(&config, KEYS("type"));
        fn = config_require(&config, "type", "sum");
    }
    if (!fn)
        return NULL;
    const char *names[LENGTH_OF(functions) + 1] = {0};
    for (size_t i = 0; i < LENGTH_OF(functions); i++)
        if (strcmp(fn->text, names[i] = functions[i].name) == 0)
            return &functions[i];
    config_fail(&config, fn, "there is no function %s. %s", node_describe(config.arena, fn),
                keys_include(KEYS("avg", "average"), fn->text)
                    ? "Did you mean 'mean'?"
                    : config_alternatives(config.arena, fn->text, names));
    return NULL;
}

/* An expression that makes a number of an `x` of this type. */
static const char *number_from(const Type *type)
{
    switch (type->logical) {
    case LOGICAL__DATETIME:
        return "x.timestamp()";
    case LOGICAL__DATE:
        return "x.toordinal()";
    case LOGICAL__IP_ADDRESS:
        return "int(x)";
    case LOGICAL__IP_NETWORK:
        return "int(x.network_address)";
    case LOGICAL__ONLY_ITS_KIND:
        return type->kind <= KIND__BYTES || type->kind == KIND__JSON ? "float(x)" : "len(x)";
    case LOGICAL__DIGEST:
        return "x.digest()[0]";
    case LOGICAL__RE_MATCH:
        return "float(x[0])";
    default:
        return "bool(x)";
    }
}

bool aggregate_add(struct grouping *g, const struct node *spec)
{
    struct planning *p = g->p;
    struct draft d = {
        .p = p,
        .config = config_within(&p->config, node_is_scalar(spec) ? NULL : spec),
        .aggregate = AGGREGATE__INIT,
    };
    const struct function *function = find_function(d.config, spec);
    if (!function || !config_allow(&d.config, KEYS("fn", "value", function->setting)))
        return false;
    d.aggregate.combiner = function->combiner;
    d.aggregate.least = function->least;
    d.aggregate.approximate = function->approximate;

    /* With no `value`, the result's name is the field's. A count needs neither. */
    const struct node *value = config_get(&d.config, "value");
    if (value)
        d.input = callable_compile(p, value);
    else if (function->combiner == COMBINER__COUNT)
        d.input = expr_int(p->arena, 0);
    else
        d.input = callable_field(p, &(struct node){.text = spec->key, .line = spec->line});
    if (!d.input)
        return false;

    const Type *given = type_usual(d.input->type), *result = function->plan(&d);
    if (!result)
        config_fail(&p->config, spec,
                    "'%s' cannot take the %s of values of type %s. Convert them first, as with "
                    "`value: %s`.",
                    spec->key, function->name, type_describe(p->arena, given),
                    function->combiner == COMBINER__CONCAT ? "'[x]'" : number_from(given));
    if (!config_ok(&p->config))
        return false;
    Aggregate *added =
        grouping_add_aggregate(g, spec, spec->key, function->combiner, d.input, result);
    if (added) {
        d.aggregate.input = added->input;
        *added = d.aggregate;
    }
    return added;
}

Expr *aggregate_ranked(struct planning *p, Expr *value, const struct node *order_by)
{
    bool several = order_by && order_by->kind == NODE_LIST && order_by->count;
    size_t count = several ? order_by->count : 1;
    Expr **fields = ARENA_ARRAY(p->arena, Expr *, 1 + count);
    Type *type = type_new(p->arena, KIND__ROW);
    fields[0] = value;
    type_add_field(p->arena, type, "value", value->type);
    for (size_t i = 0; i < count; i++) {
        const struct node *code = several ? order_by->items[i] : order_by;
        Expr *rank = code ? callable_compile(p, code) : expr_row_time(p->arena);
        if (!rank)
            return NULL;
        rank = expr_concrete(p->arena, rank);
        fields[1 + i] = expr_sortable(p->arena, rank);
        if (!fields[1 + i]) {
            config_fail(&p->config, code,
                        "values of type %s have no order here. Convert them, as with `%s`. To "
                        "order by several things, list them, "
                        "as in `order_by: [day, price]`.",
                        type_describe(p->arena, rank->type), number_from(rank->type));
            return NULL;
        }
        type_add_field(p->arena, type, "rank", rank->type);
    }
    return expr_row(p->arena, type, fields);
}
