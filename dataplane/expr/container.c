/* Building rows and lists, and reaching into them and into maps. */
#include "dataplane/expr/kernel.h"

static struct vec make_row(struct call *call)
{
    size_t size = call->arg_count * sizeof *call->args;
    return (struct vec){.type = call->expr->type,
                        .children = arena_copy(call->frame->arena, call->args, size)};
}

/* The items may have any types that the list's element can hold. */
static struct value make_list(struct call *call, const struct value *args)
{
    struct value list = list_value(args, call->arg_count);
    return call_allows(call, 1, value_size(list)) ? list : NONE;
}

/* Each key is followed by its value. */
static struct value make_map(struct call *call, const struct value *args)
{
    return dict_value(args, call->arg_count / 2);
}

static struct vec field(struct call *call)
{
    return call->args[0].children[call->expr->index];
}

enum absence {
    ABSENT_FAILS,   /* a[key] */
    ABSENT_IS_NONE, /* a.key; a.get(key), unless it is given a default */
};

static struct value look_up(struct call *call, const struct value *args)
{
    if (args[0].kind != VALUE_DICT)
        return call_fail(call, "'%s' object has no key %s", value_type_name(args[0]),
                         call_quote(call, args[1]));
    const struct value *found = value_lookup(args[0], args[1]);
    if (found)
        return *found;
    if (call->kernel->variant == ABSENT_FAILS)
        return call_fail(call, "KeyError: %s", call_quote(call, args[1]));
    return call->arg_count > 2 ? args[2] : NONE;
}

/* list.index() if the variant says to stop at the first, and otherwise list.count(). */
static struct value find_equal(struct call *call, const struct value *args)
{
    if (args[0].kind != VALUE_LIST)
        return call_fail(call, "expected a list, but got the %s %s", value_type_name(args[0]),
                         call_quote(call, args[0]));
    bool first_only = call->kernel->variant;
    int64_t count = 0;
    for (size_t i = 0; i < args[0].count; i++) {
        count += value_equal(args[0].items[i], args[1]);
        if (count && first_only)
            return int_value((int64_t)i);
    }
    return first_only ? call_fail(call, "%s is not in list", call_quote(call, args[1]))
                      : int_value(count);
}

enum member {
    KEYS,
    VALUES,
    ITEMS,
};

static struct value members(struct call *call, const struct value *args)
{
    if (args[0].kind != VALUE_DICT)
        return call_fail(call, "'%s' object has no attribute '%s'", value_type_name(args[0]),
                         call->kernel->name);
    struct value *items = ARENA_ARRAY(call->frame->arena, struct value, args[0].count);
    for (size_t i = 0; i < args[0].count; i++)
        items[i] = call->kernel->variant == ITEMS
                       ? list_value(&args[0].items[2 * i], 2)
                       : args[0].items[2 * i + (size_t)call->kernel->variant];
    return list_value(items, args[0].count);
}

const struct kernel container_kernels[] = {
    {"row", .column = make_row},
    {"list", .row = make_list},
    {"map", .row = make_map},
    {"field", .column = field},
    {"key", .row = look_up, .variant = ABSENT_FAILS},
    {"get", .row = look_up, .variant = ABSENT_IS_NONE},
    {"list.count", .row = find_equal, .variant = false},
    {"list.index", .row = find_equal, .variant = true},
    {"keys", .row = members, .variant = KEYS},
    {"values", .row = members, .variant = VALUES},
    {"items", .row = members, .variant = ITEMS},
    {0},
};
