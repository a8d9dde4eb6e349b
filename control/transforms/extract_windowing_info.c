#include "control/transforms/transforms.h"

/* In the order of WindowingParameter, and then one more name for a window's text. */
#define PARAMETERS                                                                                 \
    KEYS("timestamp", "window_start", "window_end", "window_string", "window_type", "pane_info",   \
         "window_object")

static const Type *type_of(struct arena *arena, WindowingParameter parameter)
{
    if (parameter <= WINDOWING_PARAMETER__WINDOW_END)
        return type_new(arena, KIND__FLOAT);
    if (parameter != WINDOWING_PARAMETER__PANE_INFO)
        return type_new(arena, KIND__STRING);
    Type *pane = type_new(arena, KIND__ROW);
    type_add_field(arena, pane, "is_first", type_new(arena, KIND__BOOL));
    type_add_field(arena, pane, "is_last", type_new(arena, KIND__BOOL));
    type_add_field(arena, pane, "timing", type_new(arena, KIND__STRING));
    type_add_field(arena, pane, "index", type_new(arena, KIND__INT));
    type_add_field(arena, pane, "nonspeculative_index", type_new(arena, KIND__INT));
    return pane;
}

static bool add_parameter(struct planning *p, ExtractWindowing *plan, Type *output,
                          const char *name, const struct node *value)
{
    int index = 0;
    while (PARAMETERS[index] && strcmp(PARAMETERS[index], value->text) != 0)
        index++;
    if (!PARAMETERS[index])
        return config_fail(&p->config, value, "%s is not a valid windowing parameter. %s",
                           node_describe(p->arena, value),
                           config_alternatives(p->arena, value->text, PARAMETERS));
    if (type_find_field(output, name) >= 0)
        return config_fail(&p->config, value,
                           "the input already has a field named '%s'. Choose another name, as in "
                           "`fields: {my_%s: %s}`.",
                           name, name, value->text);
    WindowingParameter parameter = index > WINDOWING_PARAMETER__PANE_INFO
                                       ? WINDOWING_PARAMETER__WINDOW_STRING
                                       : (WindowingParameter)index;
    ARENA_PUSH(p->arena, plan->parameters, plan->n_parameters, parameter);
    type_add_field(p->arena, output, name, type_of(p->arena, parameter));
    return true;
}

/* A list, or a mapping from the new fields' names. */
static const struct node *read_fields(struct planning *p)
{
    const struct node *fields = config_get(&p->config, "fields");
    if (fields)
        return fields->kind == NODE_MAP ? fields : config_list(&p->config, "fields");
    struct node *usual = node_new(p->arena, NODE_LIST, p->config.line);
    for (int i = 0; i <= WINDOWING_PARAMETER__WINDOW_END; i++) {
        struct node *name = node_new(p->arena, NODE_STRING, p->config.line);
        name->text = arena_printf(p->arena, "%s", PARAMETERS[i]);
        node_add(p->arena, usual, name);
    }
    return usual;
}

static bool plan_extract_windowing_info(struct planning *p)
{
    const Type *input = p->rows.type;
    Type *output = type_new(p->arena, KIND__ROW);
    for (size_t i = 0; i < input->n_fields - type_has_overflow(input); i++)
        type_add_field(p->arena, output, input->fields[i]->name, input->fields[i]->type);

    ExtractWindowing *plan = PLAN_NEW(p->arena, ExtractWindowing, extract_windowing);
    const struct node *fields = read_fields(p);
    for (size_t i = 0; i < fields->count; i++) {
        const struct node *value = fields->items[i];
        if (!add_parameter(p, plan, output, fields->kind == NODE_MAP ? value->key : value->text,
                           value))
            return false;
    }
    if (type_has_overflow(input))
        type_add_field(p->arena, output, "", input->fields[input->n_fields - 1]->type)->overflow =
            true;

    plan_one_row_per_window(p);
    plan->windowing = (Windowing *)p->rows.windowing;
    planning_add(p, OPERATOR__KIND_EXTRACT_WINDOWING, output, COLUMNS_ALL)->extract_windowing =
        plan;
    return true;
}

const struct transform extract_windowing_info_transform = {
    .name = "ExtractWindowingInfo",
    .role = TRANSFORM_INNER,
    .keys = KEYS("fields"),
    .plan = plan_extract_windowing_info,
};
