/*
 * ValidateWithSchema. What the schema says of one field is checked on that field's column, and not
 * at all if the column's type settles it. Only what is left needs the row as a whole.
 */
#include "control/pipeline/as_json.h"
#include "control/pipeline/rules.h"
#include "control/pipeline/schema.h"
#include "control/transforms/transforms.h"

struct checks {
    const struct node *schema;
    const char **names; /* of the input's fields, as JSON */
    FieldRule **fields; /* for each of those, and then for the whole row */
    size_t count;       /* of the input's fields */
    bool sees_any_field;
};

static FieldRule *check_of(struct planning *p, struct checks *checks, size_t index)
{
    if (!checks->fields[index]) {
        FieldRule *check = checks->fields[index] = PLAN_NEW(p->arena, FieldRule, field_rule);
        check->rule = PLAN_NEW(p->arena, Rule, rule);
        if (index < checks->count)
            check->name = p->rows.type->fields[index]->name;
    }
    return checks->fields[index];
}

static void add_check(struct planning *p, struct checks *checks, size_t index, Rule *rule)
{
    const Type *type = index < checks->count ? p->rows.type->fields[index]->type : p->rows.type;
    if (rule->test == RULE__TEST__KIND && type->kind != KIND__JSON) {
        if (type->kind == KIND__NULL || rule->kinds & KIND_BIT(type->kind))
            return;
        if (type->kind != KIND__FLOAT || !(rule->kinds & KIND_BIT(KIND__INT)))
            config_fail(
                &p->config, checks->schema, "no row could fit the schema: %s, of type %s, %s.",
                index < checks->count ? arena_printf(p->arena, "field %s", checks->names[index])
                                      : "the row",
                type_describe(p->arena, type), rule->complaint);
    }
    Rule *all = check_of(p, checks, index)->rule;
    ARENA_PUSH(p->arena, all->rules, all->n_rules, rule);
}

/* `count` if there is none. */
static size_t field_named(const struct checks *checks, const char *json)
{
    size_t index = 0;
    while (index < checks->count && strcmp(checks->names[index], json) != 0)
        index++;
    return index;
}

static bool lists_every_field(const struct planning *p, const struct checks *checks,
                              const Rule *rule)
{
    for (size_t i = 0; i < checks->count; i++)
        if (!strstr(rule->operand, arena_printf(p->arena, "[%s", checks->names[i])) &&
            !strstr(rule->operand, arena_printf(p->arena, ",%s", checks->names[i])))
            return false;
    return true;
}

static void place_rule(struct planning *p, struct checks *checks, Rule *rule)
{
    bool names_field = rule->test == RULE__TEST__MEMBER || rule->test == RULE__TEST__HAS_MEMBER;
    size_t index = names_field ? field_named(checks, rule->operand) : checks->count;
    bool closed = !type_has_overflow(p->rows.type);
    if (index < checks->count && rule->test == RULE__TEST__HAS_MEMBER) {
        check_of(p, checks, index)->required = true;
    } else if (index < checks->count) {
        for (size_t i = 0; i < rule->rules[0]->n_rules; i++)
            add_check(p, checks, index, rule->rules[0]->rules[i]);
    } else if (closed && rule->test == RULE__TEST__HAS_MEMBER) {
        struct str name = {rule->operand + 1, strlen(rule->operand) - 2};
        config_fail(&p->config, checks->schema, "in `required`, %s",
                    type_unknown_field(p->arena, p->rows.type, arena_string(p->arena, name)));
    } else if (closed && (names_field || (rule->test == RULE__TEST__OTHER_MEMBERS &&
                                          lists_every_field(p, checks, rule)))) {
        /* Nothing to check, unless a schema that came from a sample has missed a field. */
        checks->sees_any_field = true;
    } else {
        add_check(p, checks, index, rule);
    }
}

static bool plan_validate_with_schema(struct planning *p)
{
    const Type *row = p->rows.type;
    struct checks checks = {
        .schema = config_require(&p->config, "schema", "{type: object, required: [id]}"),
        .count = row->n_fields - type_has_overflow(row),
    };
    if (!checks.schema)
        return false;
    checks.names = ARENA_ARRAY(p->arena, const char *, checks.count);
    checks.fields = arena_zalloc(p->arena, (checks.count + 1) * sizeof(FieldRule *));
    for (size_t i = 0; i < checks.count; i++)
        checks.names[i] = name_as_json(&p->config, row->fields[i]->name);
    const Rule *all = rules_of_schema(&p->config, schema_parse(&p->config, checks.schema));
    for (size_t i = 0; i < all->n_rules && !p->rows.shapeless; i++)
        place_rule(p, &checks, all->rules[i]);

    Operator *op = planning_add(p, OPERATOR__KIND_VALIDATE, row,
                                checks.sees_any_field ? COLUMNS_ALL : COLUMNS_PASSED);
    Validate *validate = op->validate = PLAN_NEW(p->arena, Validate, validate);
    for (size_t i = 0; i <= checks.count; i++) {
        if (!checks.fields[i])
            continue;
        ARENA_PUSH(p->arena, validate->fields, validate->n_fields, checks.fields[i]);
        Expr *value =
            i < checks.count ? expr_column(p->arena, row, i) : expr_whole_row(p->arena, row);
        ARENA_PUSH(p->arena, op->exprs, op->n_exprs, expr_as_written(p->arena, value));
    }
    return planning_handle_errors(p, op, row);
}

const struct transform validate_with_schema_transform = {
    .name = "ValidateWithSchema",
    .role = TRANSFORM_INNER,
    .keys = KEYS("schema", "error_handling"),
    .plan = plan_validate_with_schema,
};
