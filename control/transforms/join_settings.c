#include "control/transforms/join_settings.h"

#include "control/transforms/joining.h"

static bool read_type(struct planning *p, struct join_settings *s)
{
    const struct node *type = config_get(&p->config, "type");
    if (type && type->kind == NODE_MAP) {
        struct config config = config_within(&p->config, type);
        config_allow(&config, KEYS("outer"));
        const struct node *names = config_list(&config, "outer");
        for (size_t i = 0; i < names->count; i++) {
            int input = joining_find_input(p, names->items[i]->text, names->items[i]);
            if (input >= 0)
                s->outer[input] = true;
        }
        return config_ok(&config);
    }
    enum {
        INNER,
        LEFT,
        RIGHT,
        OUTER,
        FULL
    };
    int choice =
        config_choice(&p->config, "type", KEYS("inner", "left", "right", "outer", "full"), INNER);
    s->left = choice == LEFT;
    s->right = choice == RIGHT;
    memset(s->outer, choice >= OUTER, p->input_count);
    return config_ok(&p->config);
}

static struct input_field read_field(struct planning *p, int input, const struct node *name)
{
    const Expr *column = input < 0 ? NULL : joining_field(p, &p->inputs[input], name);
    return (struct input_field){(size_t)input,
                                column && column->op == EXPR_OP__COLUMN ? (int)column->index : -1};
}

static struct input_field read_entry(struct planning *p, const struct node *entry)
{
    return read_field(p, joining_find_input(p, entry->key, entry), entry);
}

/* As in Beam, the first field of a set is compared with each of the others. */
static bool read_equalities(struct planning *p, struct join_settings *s)
{
    const struct node *sets = config_require(&p->config, "equalities", "[{bids: lot, lots: id}]");
    if (!sets)
        return false;
    for (size_t i = 1; node_is_scalar(sets) && i < p->input_count; i++)
        ARENA_PUSH(p->arena, s->equalities, s->equality_count,
                   ((struct equality){read_field(p, 0, sets), read_field(p, (int)i, sets), sets}));
    for (size_t i = 0; i < sets->count; i++) {
        const struct node *set = sets->items[i];
        if (sets->kind != NODE_LIST || set->kind != NODE_MAP || set->count < 2)
            return config_fail(&p->config, set,
                               "`equalities` should be a field that every input has, or a list in "
                               "which each item names a field of two or more inputs, as in "
                               "`[{%s: a, %s: b}]`.",
                               p->inputs[0].name, p->inputs[1].name);
        struct input_field first = read_entry(p, set->items[0]);
        for (size_t j = 1; j < set->count; j++)
            ARENA_PUSH(p->arena, s->equalities, s->equality_count,
                       ((struct equality){first, read_entry(p, set->items[j]), set}));
    }
    return config_ok(&p->config);
}

static bool is_taken(const struct output_field *outputs, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (name ? outputs[i].name && strcmp(outputs[i].name, name) == 0 : !outputs[i].name)
            return true;
    return false;
}

/* As in Beam's SQL, a name that is taken gets a number, from 0. */
static void add_output(struct planning *p, struct join_settings *s, const char *name,
                       struct input_field from)
{
    const char *unique = name;
    for (size_t n = 0; name && is_taken(s->outputs, s->output_count, unique); n++)
        unique = arena_printf(p->arena, "%s%zu", name, n);
    ARENA_PUSH(p->arena, s->outputs, s->output_count, ((struct output_field){unique, from}));
}

static void add_whole_input(struct planning *p, struct join_settings *s, size_t input)
{
    const Type *type = p->inputs[input].rows.type;
    s->whole[input] = true;
    if (type_has_overflow(type) && is_taken(s->outputs, s->output_count, NULL))
        config_fail(&p->config, NULL,
                    "two inputs are streams with no schema, so their fields could clash. Give the "
                    "source of '%s' a `schema`, or list what you want of it under `fields`.",
                    p->inputs[input].name);
    for (size_t i = 0; i < type->n_fields; i++)
        add_output(p, s, type->fields[i]->overflow ? NULL : type->fields[i]->name,
                   (struct input_field){input, (int)i});
}

static bool read_fields(struct planning *p, struct join_settings *s)
{
    const struct node *fields = config_within(&p->config, config_get(&p->config, "fields")).map;
    struct output_field *named = NULL;
    size_t named_count = 0;
    for (size_t i = 0; fields && i < fields->count; i++) {
        const struct node *wanted = fields->items[i];
        int input = joining_find_input(p, wanted->key, wanted);
        if (input < 0)
            return false;
        if (node_is_scalar(wanted) && strcmp(wanted->text, "*") != 0)
            return config_fail(&p->config, wanted,
                               "the fields of '%s' should be a list, a mapping from new names to "
                               "old ones, or '*'.",
                               wanted->key);
        if (node_is_scalar(wanted))
            add_whole_input(p, s, (size_t)input);
        for (size_t j = 0; j < wanted->count; j++) {
            const struct node *item = wanted->items[j];
            struct output_field field = {wanted->kind == NODE_MAP ? item->key : item->text,
                                         read_field(p, input, item)};
            if (config_ok(&p->config) && is_taken(named, named_count, field.name))
                config_fail(&p->config, item,
                            "the result would have two fields named '%s'. Rename one, as in `%s: "
                            "{new_name: %s}`.",
                            field.name, wanted->key, item->text);
            ARENA_PUSH(p->arena, named, named_count, field);
            add_output(p, s, field.name, field.from);
        }
    }
    for (size_t i = 0; i < p->input_count; i++)
        if (!node_get(fields, p->inputs[i].name))
            add_whole_input(p, s, i);
    return config_ok(&p->config);
}

bool join_settings_read(struct planning *p, struct join_settings *settings)
{
    *settings = (struct join_settings){
        .whole = arena_zalloc(p->arena, p->input_count),
        .outer = arena_zalloc(p->arena, p->input_count),
    };
    return read_type(p, settings) && read_equalities(p, settings) && read_fields(p, settings);
}
