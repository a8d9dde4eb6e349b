#include "control/pipeline/graph.h"
#include "control/pipeline/units.h"
#include "control/plan/side_inputs.h"
#include "control/transforms/joining.h"
#include "control/transforms/transforms.h"

struct draft {
    struct named_rows main;
    struct named_rows side;
    struct side_request request;
    Expr **keys;        /* of the main rows */
    const char **names; /* for the request's values */
};

/* `key` and `fields` are a name, a list of names, or a mapping from our names to the side's. */
static const struct node *read_names(struct planning *p, const char *key)
{
    const struct node *setting = config_get(&p->config, key);
    return setting && setting->kind == NODE_MAP ? setting : config_list(&p->config, key);
}

static const char *own_name(const struct node *names, size_t i)
{
    return names->kind == NODE_MAP ? names->items[i]->key : names->items[i]->text;
}

static bool read_key(struct planning *p, struct draft *d)
{
    const struct node *setting = config_require(&p->config, "key", "{auction: id}");
    const struct node *names = read_names(p, "key");
    if (!names->count)
        return config_fail(&p->config, setting, "`key` should name at least one field.");
    d->keys = ARENA_ARRAY(p->arena, Expr *, names->count);
    d->request.keys = ARENA_ARRAY(p->arena, Expr *, names->count);
    d->request.key_count = names->count;
    for (size_t i = 0; i < names->count; i++) {
        const struct node *theirs = names->items[i];
        struct node ours = {NODE_STRING, theirs->line, .text = own_name(names, i)};
        if (!(d->keys[i] = joining_field(p, &d->main, &ours)) ||
            !(d->request.keys[i] = joining_field(p, &d->side, theirs)) ||
            !joining_unify(p, (Expr * *[]){&d->keys[i], &d->request.keys[i]}, 2, theirs))
            return false;
    }
    return true;
}

static bool add_value(struct planning *p, struct draft *d, const char *name, Expr *value,
                      const struct node *at)
{
    bool taken = type_find_field(d->main.rows.type, name) >= 0;
    size_t count = d->request.value_count;
    for (size_t i = 0; i < count; i++)
        taken |= strcmp(d->names[i], name) == 0;
    if (taken)
        return config_fail(
            &p->config, at,
            "the result would have two fields named '%s'. Choose and rename the side "
            "input's, as in `fields: {other_%s: %s}`.",
            name, name, name);
    ARENA_PUSH(p->arena, d->names, count, name);
    ARENA_PUSH(p->arena, d->request.values, d->request.value_count, value);
    return true;
}

static bool read_fields(struct planning *p, struct draft *d)
{
    const struct node *names = read_names(p, "fields");
    for (size_t i = 0; i < names->count; i++) {
        Expr *value = joining_field(p, &d->side, names->items[i]);
        if (!value || !add_value(p, d, own_name(names, i), value, names->items[i]))
            return false;
    }
    if (config_get(&p->config, "fields"))
        return true;

    const struct node *key = read_names(p, "key");
    const Type *type = d->side.rows.type;
    for (size_t i = 0; i < type->n_fields - type_has_overflow(type); i++) {
        bool is_key = false;
        for (size_t j = 0; j < key->count; j++)
            is_key |= strcmp(key->items[j]->text, type->fields[i]->name) == 0;
        if (!is_key &&
            !add_value(p, d, type->fields[i]->name, expr_column(p->arena, type, i), NULL))
            return false;
    }
    planning_uses_every_field(p, &d->side.rows);
    return true;
}

static bool plan_refresh(struct planning *p, struct draft *d)
{
    const struct collection *side = &d->side.rows;
    const struct node *setting = config_get(&p->config, "refresh");
    int64_t refresh_us = config_duration_us(&p->config, "refresh", 0);
    if (setting && refresh_us <= 0)
        return config_fail(&p->config, setting, "`refresh` should be longer than zero.");
    if (setting && (side->unbounded || planning_source_bytes(p, side) == UINT64_MAX))
        return config_fail(&p->config, setting,
                           "only a side input that comes from files can be read again. Remove "
                           "`refresh`: a stream's side input is replaced by each of its windows.");
    if (setting && side->shapeless)
        return config_fail(
            &p->config, setting,
            "the side input is empty, so its fields are not known. Give its source a "
            "`schema`.");
    if (side->unbounded && !side->windowing->size_us)
        return config_fail(&p->config, NULL,
                           "a side input that is a stream needs fixed or sliding windows, each of "
                           "which replaces the one before. Add a WindowInto step to its branch.");
    if (side->unbounded && side->windowing->trigger)
        return config_fail(&p->config, NULL,
                           "each window of a side input is read once, when it closes, so it cannot "
                           "have %s. Remove that from the WindowInto step of its branch.",
                           side->windowing->allowed_lateness_us ? "`allowed_lateness`"
                                                                : "a `trigger` that fires early");

    /* A bounded job's result may not depend on how long it happens to run. */
    d->request.refresh_us = d->main.rows.unbounded ? refresh_us : 0;
    planning_explain(p, "looks rows up in a side input, held once on each NUMA node");
    if (side->unbounded)
        planning_explain(p, "each window of the side input replaces the one before");
    else if (d->request.refresh_us)
        planning_explain(p, "every %s, reads the side input again if its files have changed",
                         duration_format(p->arena, refresh_us));
    return true;
}

static bool plan_lookup(struct planning *p)
{
    if (p->input_count != 2 || strcmp(p->inputs[1].name, SIDE_INPUT) != 0)
        return config_fail(&p->config, NULL,
                           "it needs one input and, beside `config`, the step to look rows up in, "
                           "as in `side_input: ReadAuctions`.");
    struct draft d = {p->inputs[0], p->inputs[1], .request.input = &d.side};
    p->rows = d.side.rows;
    plan_one_row_per_window(p);
    d.side.rows = p->rows;
    p->rows = d.main.rows;
    bool keeps_unmatched = config_choice(&p->config, "type", KEYS("left", "inner"), 0) == 0;
    if (!read_key(p, &d) || !read_fields(p, &d) || !plan_refresh(p, &d))
        return false;

    size_t *places = ARENA_ARRAY(p->arena, size_t, d.request.value_count);
    plan_lookup_in(p, &d.request, d.keys, places)->lookup->keeps_unmatched = keeps_unmatched;
    const Type *own = d.main.rows.type, *joined = p->rows.type;
    size_t named = own->n_fields - type_has_overflow(own);
    struct selection result = {.type = type_new(p->arena, KIND__ROW)};
    for (size_t i = 0; i < named; i++)
        selection_add(p, &result, own->fields[i]->name, expr_column(p->arena, joined, i));
    for (size_t i = 0; i < d.request.value_count; i++)
        selection_add(p, &result, d.names[i], expr_column(p->arena, joined, places[i]));
    selection_finish(p, &result,
                     named < own->n_fields ? expr_column(p->arena, joined, named) : NULL);
    return true;
}

const struct transform lookup_transform = {
    .name = "Lookup",
    .role = TRANSFORM_INNER,
    .keys = KEYS("key", "fields", "type", "refresh"),
    .inputs_apart = true,
    .plan = plan_lookup,
};
