#include "control/expr/build.h"
#include "control/transforms/transforms.h"

/* Beam's SDKs each have their own name for the row that failed. */
static int find_failed_row(const Type *errors)
{
    int index = -1;
    for (const char *const *name = KEYS("failed_row", "element", "record"); *name && index < 0;
         name++)
        index = type_find_field(errors, *name);
    return index;
}

static bool plan_strip_error_metadata(struct planning *p)
{
    if (p->rows.shapeless)
        return planning_project_onto(p, p->rows.type) != NULL;
    int index = find_failed_row(p->rows.type);
    if (index < 0)
        return config_fail(&p->config, NULL,
                           "its input is %s, and not an error output, which has the field "
                           "`element`. Use one such as `input: STEP.errors`.",
                           type_describe(p->arena, p->rows.type));

    Expr *failed = expr_column(p->arena, p->rows.type, (size_t)index);
    /* Merged error outputs hold rows of several types. They pass through, with no field to name. */
    if (expr_kind(failed) == KIND__JSON) {
        Type *any_row = type_new(p->arena, KIND__ROW);
        type_add_field(p->arena, any_row, "", failed->type)->overflow = true;
        failed = expr_widen(p->arena, failed, any_row);
    }
    bool is_row = expr_kind(failed) == KIND__ROW;
    Type *row = is_row ? failed->type : type_new(p->arena, KIND__ROW);
    Operator *op = planning_add(p, OPERATOR__KIND_PROJECT, row, COLUMNS_NONE);
    op->project = PLAN_NEW(p->arena, Project, project);
    /* As in Create, a plain value becomes the field `element`. */
    if (!is_row)
        type_add_field(p->arena, row, "element", failed->type);
    for (uint32_t i = 0; i < row->n_fields; i++) {
        Expr *field = failed;
        if (is_row) {
            field = expr_call(p->arena, "field", row->fields[i]->type, ARGS(failed));
            field->index = i;
        }
        ARENA_PUSH(p->arena, op->exprs, op->n_exprs, field);
    }
    return true;
}

const struct transform strip_error_metadata_transform = {
    .name = "StripErrorMetadata",
    .role = TRANSFORM_INNER,
    .keys = KEYS(NULL),
    .plan = plan_strip_error_metadata,
};
