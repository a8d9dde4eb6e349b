#include "control/expr/build.h"
#include "control/transforms/callable.h"
#include "control/transforms/transforms.h"

/* The field as a list. Where its type is mixed or unknown, a row that has no list fails. */
static Expr *list_of(struct planning *p, Expr *column, const struct node *name)
{
    Kind kind = expr_kind(column);
    if (kind == KIND__LIST)
        return column;
    if (kind != KIND__JSON && kind != KIND__NULL) {
        config_fail(&p->config, name, "only a list can be exploded, but field '%s' is of type %s.",
                    name->text, type_describe(p->arena, column->type));
        return NULL;
    }
    const Type *usual = type_usual(column->type);
    const Type *element = kind == KIND__NULL          ? column->type
                          : usual->kind == KIND__LIST ? type_mixed(p->arena, usual->element)
                                                      : type_mixed(p->arena, NULL);
    return expr_widen(p->arena, column, type_list(p->arena, element));
}

static bool plan_explode(struct planning *p)
{
    const struct config *config = &p->config;
    const struct node *fields = config_list(config, "fields");
    Explode *explode = PLAN_NEW(p->arena, Explode, explode);
    explode->cross_product = config_bool(config, "cross_product", true);
    if (config_require(config, "fields", "[tags]") && !fields->count)
        config_fail(config, fields, "`fields` is empty. Name the lists to explode.");
    if (fields->count > 1 && !config_get(config, "cross_product"))
        config_fail(config, fields,
                    "with several `fields`, add `cross_product: true` for every combination of "
                    "their elements, or `false` to pair them by position.");

    const Type *input = p->rows.type;
    Type *output = arena_copy(p->arena, input, sizeof *input);
    output->fields = arena_copy(p->arena, input->fields, input->n_fields * sizeof(Field *));
    Expr **lists = NULL;
    size_t list_count = 0;
    for (size_t i = 0; i < fields->count && !p->rows.shapeless; i++) {
        Expr *column = callable_field(p, fields->items[i]);
        Expr *list = column ? list_of(p, column, fields->items[i]) : NULL;
        if (!list)
            return false;
        Field **field = &output->fields[column->index];
        if (*field != input->fields[column->index])
            return config_fail(config, fields->items[i],
                               "'%s' is listed twice. For a list of lists, use two Explode steps.",
                               (*field)->name);
        *field = arena_copy(p->arena, *field, sizeof **field);
        (*field)->type = list->type->element;
        ARENA_PUSH(p->arena, explode->fields, explode->n_fields, column->index);
        ARENA_PUSH(p->arena, lists, list_count, list);
    }

    Operator *op = planning_add(p, OPERATOR__KIND_EXPLODE, output, COLUMNS_PASSED);
    op->explode = explode;
    op->exprs = lists;
    op->n_exprs = list_count;
    return planning_handle_errors(p, op, input);
}

const struct transform explode_transform = {
    .name = "Explode",
    .role = TRANSFORM_INNER,
    .keys = KEYS("fields", "cross_product", "error_handling"),
    .plan = plan_explode,
};
