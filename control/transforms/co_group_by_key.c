#include "control/transforms/joining.h"
#include "control/transforms/transforms.h"

/* The names of one input's key fields: from `group_by` itself, or from its entry for the input. */
static const struct node *key_names_of(struct planning *p, const struct node *group_by,
                                       const char *input)
{
    if (group_by->kind != NODE_MAP)
        return config_list(&p->config, "group_by");
    struct config config = config_within(&p->config, group_by);
    config_require(&config, input, "id");
    return config_list(&config, input);
}

static bool plan_co_group_by_key(struct planning *p)
{
    const struct node *group_by = config_require(&p->config, "group_by", "user");
    if (!group_by || !joining_check_inputs(p))
        return false;
    for (size_t i = 0; group_by->kind == NODE_MAP && i < group_by->count; i++)
        joining_find_input(p, group_by->items[i]->key, group_by->items[i]);

    const struct node *first = key_names_of(p, group_by, p->inputs->name);
    struct side *sides = ARENA_ARRAY(p->arena, struct side, p->input_count);
    for (size_t i = 0; i < p->input_count; i++) {
        const struct named_rows *input = &p->inputs[i];
        const struct node *names = key_names_of(p, group_by, input->name);
        if (names->count != first->count)
            return config_fail(&p->config, names, "'%s' has %zu key fields, but '%s' has %zu.",
                               input->name, names->count, p->inputs->name, first->count);
        sides[i] =
            (struct side){input->name, input->rows, ARENA_ARRAY(p->arena, Expr *, names->count),
                          expr_whole_row(p->arena, input->rows.type)};
        for (size_t j = 0; j < names->count; j++)
            sides[i].keys[j] = joining_field(p, input, names->items[j]);
    }

    const char **key_names = ARENA_ARRAY(p->arena, const char *, first->count);
    Expr ***alike = ARENA_ARRAY(p->arena, Expr **, p->input_count);
    for (size_t j = 0; j < first->count && config_ok(&p->config); j++) {
        key_names[j] = first->items[j]->text;
        for (size_t i = 0; i < p->input_count; i++)
            alike[i] = &sides[i].keys[j];
        joining_unify(p, alike, p->input_count, first->items[j]);
    }
    return config_ok(&p->config) &&
           joining_cogroup(p, sides, p->input_count, key_names, first->count);
}

const struct transform co_group_by_key_transform = {
    .name = "CoGroupByKey",
    .role = TRANSFORM_INNER,
    .keys = KEYS("group_by"),
    .inputs_apart = true,
    .plan = plan_co_group_by_key,
};
