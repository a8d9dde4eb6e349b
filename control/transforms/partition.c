#include "control/expr/build.h"
#include "control/transforms/callable.h"
#include "control/transforms/transforms.h"
#include "include/bounds.h"

/* The index of the output, which is added unless it is there already. */
static int add_output(struct planning *p, Partition *partition, const struct node *name)
{
    const struct node *errors = node_get(config_get(&p->config, "error_handling"), "output");
    if (errors && strcmp(errors->text, name->text) == 0)
        config_fail(&p->config, name, "'%s' is also the error output. Give that another name.",
                    name->text);
    for (size_t i = 0; i < partition->n_outputs; i++)
        if (strcmp(partition->outputs[i], name->text) == 0)
            return (int)i;
    ARENA_PUSH(p->arena, partition->outputs, partition->n_outputs, (char *)name->text);
    planning_add_output(p, name->text);
    return (int)partition->n_outputs - 1;
}

static bool plan_partition(struct planning *p)
{
    const struct config *config = &p->config;
    const struct node *by = config_require(config, "by", "\"'even' if n % 2 == 0 else 'odd'\"");
    const struct node *outputs = config_list(config, "outputs");
    if (config_require(config, "outputs", "[even, odd]") &&
        (!outputs->count || outputs->count > MAX_OPERATORS))
        return config_fail(config, outputs, "`outputs` should list from 1 to %d names.",
                           MAX_OPERATORS);
    Expr *name = callable_compile(p, by);
    if (!name)
        return false;
    Kind kind = name->type->kind;
    if (kind != KIND__STRING && kind != KIND__JSON && kind != KIND__NULL)
        return config_fail(config, by,
                           "`by` should give an output's name as a string, but gives %s. Put "
                           "str() around it.",
                           type_describe(p->arena, name->type));

    Operator *op = planning_add(p, OPERATOR__KIND_PARTITION, p->rows.type, COLUMNS_PASSED);
    ARENA_PUSH(p->arena, op->exprs, op->n_exprs,
               expr_widen(p->arena, name, type_new(p->arena, KIND__STRING)));
    Partition *partition = op->partition = PLAN_NEW(p->arena, Partition, partition);
    for (size_t i = 0; i < outputs->count; i++)
        add_output(p, partition, outputs->items[i]);
    partition->unknown_output = config_string(config, "unknown_output", NULL)
                                    ? add_output(p, partition, config_get(config, "unknown_output"))
                                    : -1;
    return planning_handle_errors(p, op, op->type);
}

const struct transform partition_transform = {
    .name = "Partition",
    .role = TRANSFORM_INNER,
    .keys = KEYS("by", "outputs", "unknown_output", "language", "error_handling"),
    .plan = plan_partition,
};
