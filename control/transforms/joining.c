#include "control/transforms/joining.h"

#include "control/expr/build.h"
#include "control/pipeline/graph.h"
#include "control/transforms/grouping.h"
#include "control/transforms/transforms.h"

bool joining_check_inputs(struct planning *p)
{
    if (p->input_count < 2 || strcmp(p->inputs[p->input_count - 1].name, SIDE_INPUT) == 0)
        return config_fail(&p->config, NULL,
                           "it needs two or more inputs, each with a name, as in `input: {bids: "
                           "ReadBids, lots: ReadLots}`.");
    return true;
}

int joining_find_input(struct planning *p, const char *name, const struct node *at)
{
    const char **names = arena_zalloc(p->arena, (p->input_count + 1) * sizeof *names);
    for (size_t i = 0; i < p->input_count; i++)
        if (strcmp(name, names[i] = p->inputs[i].name) == 0)
            return (int)i;
    config_fail(&p->config, at, "there is no input named '%s'. %s", name,
                config_alternatives(p->arena, name, names));
    return -1;
}

Expr *joining_field(struct planning *p, const struct named_rows *input, const struct node *name)
{
    const Type *type = input->rows.type;
    if (!node_is_scalar(name)) {
        config_fail(&p->config, name, "this should be the name of a field of '%s', but is %s.",
                    input->name, node_describe(p->arena, name));
        return NULL;
    }
    if (input->rows.shapeless)
        return expr_none(p->arena);
    int index = type_find_field(type, name->text);
    if (index >= 0)
        return expr_column(p->arena, type, (size_t)index);
    config_fail(&p->config, name, "in '%s', %s", input->name,
                type_unknown_field(p->arena, type, name->text));
    return NULL;
}

static bool is_mixed(const Type *type)
{
    return type->kind == KIND__JSON;
}

static bool is_foreign_to_json(const Type *type)
{
    return type->kind == KIND__BYTES || type->logical;
}

/* Whether the test holds for the type, or for any that it is declared to contain. */
static bool has_part(const Type *type, bool (*test)(const Type *))
{
    bool found = test(type) || (type->element && has_part(type->element, test));
    for (size_t i = 0; i < type->n_fields - type_has_overflow(type); i++)
        found |= has_part(type->fields[i]->type, test);
    return found;
}

/* No narrower type holds every value of a mixed key, so such keys meet as JSON. */
static bool unify_as_json(struct arena *arena, Expr **const *keys, size_t count)
{
    const Type *common = type_new(arena, KIND__NULL);
    bool mixed = false;
    for (size_t i = 0; i < count; i++) {
        const Type *type = (*keys[i])->type;
        if (has_part(type, is_foreign_to_json))
            return false;
        mixed |= has_part(type, is_mixed);
        common = type_common(arena, common, type);
    }
    for (size_t i = 0; mixed && i < count; i++)
        *keys[i] = expr_call(arena, "json.key", type_mixed(arena, common), keys[i], 1);
    return mixed;
}

bool joining_unify(struct planning *p, Expr **const *keys, size_t count, const struct node *at)
{
    if (unify_as_json(p->arena, keys, count))
        return true;
    const Type *common = type_new(p->arena, KIND__NULL);
    for (size_t i = 0; i < count; i++) {
        const Type *type = (*keys[i])->type;
        const Type *both = type_unify(p->arena, common, type);
        if (!both)
            return config_fail(&p->config, at,
                               "keys of type %s never equal keys of type %s. Convert one with "
                               "MapToFields first, as with `str(id)` or `int(id)`.",
                               type_describe(p->arena, common), type_describe(p->arena, type));
        common = both;
    }
    for (size_t i = 0; i < count; i++)
        *keys[i] = expr_widen(p->arena, *keys[i], common);
    return true;
}

/* Gives a side the type that all share: its keys, its value, and null for every other side's. */
static struct collection tag_side(struct planning *p, const struct side *side, size_t place,
                                  const Type *type, size_t key_count, bool keep_slices)
{
    p->rows = side->rows;
    if (!keep_slices)
        plan_one_row_per_window(p);
    Operator *op = planning_add(p, OPERATOR__KIND_PROJECT, type, COLUMNS_NONE);
    op->project = PLAN_NEW(p->arena, Project, project);
    op->project->stands_in = true;
    op->prepares = true;
    for (size_t i = 0; i < type->n_fields; i++) {
        Expr *expr = i < key_count ? side->keys[i]
                     : i == place
                         ? side->value
                         : expr_new(p->arena, EXPR_OP__LITERAL, type->fields[i]->type, NULL, 0);
        ARENA_PUSH(p->arena, op->exprs, op->n_exprs, expr);
    }
    p->rows.shapeless = false;
    return p->rows;
}

Operator *joining_cogroup(struct planning *p, const struct side *sides, size_t side_count,
                          const char *const *key_names, size_t key_count)
{
    Type *type = type_new(p->arena, KIND__ROW);
    bool all_sliced = true;
    for (size_t i = 0; i < key_count; i++)
        type_add_field(p->arena, type, key_names[i], sides->keys[i]->type);
    for (size_t i = 0; i < side_count; i++) {
        type_add_field(p->arena, type, sides[i].name, sides[i].value->type);
        all_sliced &= sides[i].rows.sliced;
    }
    struct collection *tagged = ARENA_ARRAY(p->arena, struct collection, side_count);
    for (size_t i = 0; i < side_count; i++)
        tagged[i] = tag_side(p, &sides[i], key_count + i, type, key_count, all_sliced);
    if (!planning_merge(p, tagged, side_count))
        return NULL;

    struct grouping g = grouping_start(p);
    for (size_t i = 0; i < type->n_fields && config_ok(&p->config); i++) {
        const Field *field = type->fields[i];
        Expr *column = expr_column(p->arena, type, i);
        if (i < key_count)
            grouping_add_key(&g, NULL, field->name, column);
        else
            grouping_add_aggregate(&g, NULL, field->name, COMBINER__COLLECT, column,
                                   type_list(p->arena, field->type));
    }
    return config_ok(&p->config) ? grouping_finish(&g) : NULL;
}

void selection_add(struct planning *p, struct selection *selection, const char *name, Expr *expr)
{
    size_t count = selection->type->n_fields;
    ARENA_PUSH(p->arena, selection->exprs, count, expr);
    type_add_field(p->arena, selection->type, name, expr->type);
}

Operator *selection_finish(struct planning *p, struct selection *selection, Expr *overflow)
{
    Type *type = selection->type;
    if (overflow) {
        selection_add(p, selection, "", overflow);
        type->fields[type->n_fields - 1]->overflow = true;
    }
    Operator *op = planning_add(p, OPERATOR__KIND_PROJECT, type, COLUMNS_NAMED);
    op->project = PLAN_NEW(p->arena, Project, project);
    op->exprs = selection->exprs;
    op->n_exprs = type->n_fields;
    op->follows = true;
    return op;
}
