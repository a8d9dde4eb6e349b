#include "control/transforms/callable.h"
#include "control/transforms/transforms.h"

struct projection {
    Type *type;
    Expr **exprs;
    size_t count;
};

static void add_field(struct planning *p, struct projection *out, const char *name, Expr *expr)
{
    type_add_field(p->arena, out->type, name, expr->type);
    ARENA_PUSH(p->arena, out->exprs, out->count, expr);
}

static bool keep_input_fields(struct planning *p, struct projection *out, const struct node *drop)
{
    const Type *input = p->rows.type;
    bool *dropped = arena_zalloc(p->arena, input->n_fields);
    for (size_t i = 0; i < drop->count && !p->rows.shapeless; i++) {
        Expr *column = callable_field(p, drop->items[i]);
        if (!column)
            return false;
        dropped[column->index] = true;
    }
    for (size_t i = 0; i < input->n_fields; i++)
        if (!dropped[i] && !input->fields[i]->overflow)
            add_field(p, out, input->fields[i]->name, expr_column(p->arena, input, i));
    return true;
}

static bool plan_map_to_fields(struct planning *p)
{
    const struct config *config = &p->config;
    const Type *input = p->rows.type;
    bool append = config_bool(config, "append", false);
    const struct node *drop = config_list(config, "drop");
    const struct node *fields =
        config_within(config, append ? config_get(config, "fields")
                                     : config_require(config, "fields", "{total: price * count}"))
            .map;
    if (drop->count && !append)
        return config_fail(config, drop,
                           "`drop` needs `append: true`. Without it, only `fields` are kept.");

    struct projection out = {.type = type_new(p->arena, KIND__ROW)};
    if (!config_ok(config) || (append && !keep_input_fields(p, &out, drop)))
        return false;
    for (size_t i = 0; fields && i < fields->count; i++) {
        const struct node *field = fields->items[i];
        if (type_find_field(out.type, field->key) >= 0)
            return config_fail(
                config, field,
                "the input already has a field '%s'. To replace it, add `drop: [%s]`.", field->key,
                field->key);
        Expr *expr = callable_compile(p, field);
        if (!expr)
            return false;
        add_field(p, &out, field->key, expr);
    }
    if (append && type_has_overflow(input)) {
        add_field(p, &out, "", expr_column(p->arena, input, input->n_fields - 1));
        out.type->fields[out.count - 1]->overflow = true;
    }

    Operator *op =
        planning_add(p, OPERATOR__KIND_PROJECT, out.type, append ? COLUMNS_NAMED : COLUMNS_NONE);
    op->project = PLAN_NEW(p->arena, Project, project);
    op->exprs = out.exprs;
    op->n_exprs = out.count;
    return planning_handle_errors(p, op, input);
}

const struct transform map_to_fields_transform = {
    .name = "MapToFields",
    .role = TRANSFORM_INNER,
    .keys = KEYS("fields", "append", "drop", "language", "error_handling"),
    .plan = plan_map_to_fields,
};
