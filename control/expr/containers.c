/* Lists and dicts: their literals, their parts and their methods. */
#include "control/expr/functions.h"
#include "include/bounds.h"

#define NOT_SUBSCRIPTABLE "'NoneType' object is not subscriptable"

/* Of every `step`th expression. */
static const Type *common_type_of(struct arena *arena, Expr *const *exprs, size_t count,
                                  size_t step)
{
    const Type *type = type_new(arena, KIND__NULL);
    for (size_t i = 0; i < count; i += step)
        type = type_common(arena, type, exprs[i]->type);
    return type;
}

Expr *check_list(struct checker *checker, const struct syntax *syntax)
{
    struct arena *arena = checker->arena;
    Expr **items = ARENA_ARRAY(arena, Expr *, syntax->count);
    for (size_t i = 0; i < syntax->count; i++)
        items[i] = check_maybe_text(checker, syntax->args[i]);
    const Type *type = type_list(arena, common_type_of(arena, items, syntax->count, 1));
    return expr_call(arena, "list", type, items, syntax->count);
}

/* The field that a key names, or NULL if it is not a constant that could name one. */
static const char *field_name(const Expr *key)
{
    if (!expr_is_literal(key, KIND__STRING) || memchr(key->text.data, '\0', key->text.len))
        return NULL;
    return (const char *)key->text.data;
}

Expr *check_dict(struct checker *checker, const struct syntax *syntax)
{
    struct arena *arena = checker->arena;
    size_t count = syntax->count / 2;
    Expr **items = ARENA_ARRAY(arena, Expr *, syntax->count);
    bool is_row = count <= MAX_FIELDS;
    for (size_t i = 0; i < syntax->count; i++) {
        items[i] = check_maybe_text(checker, syntax->args[i]);
        is_row &= i % 2 || field_name(items[i]);
    }
    if (!is_row)
        return expr_call(arena, "map",
                         type_map(arena, common_type_of(arena, items, syntax->count, 2),
                                  common_type_of(arena, items + 1, syntax->count - 1, 2)),
                         items, syntax->count);

    Type *row = type_new(arena, KIND__ROW);
    Expr **values = ARENA_ARRAY(arena, Expr *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = field_name(items[2 * i]);
        if (type_find_field(row, name) >= 0)
            return REFUSE(checker, syntax->args[2 * i]->at, "the key '%s' is given twice.", name);
        values[i] = items[2 * i + 1];
        type_add_field(arena, row, name, values[i]->type);
    }
    return expr_call(arena, "row", row, values, count);
}

static Expr *field_of(struct checker *checker, const char *at, Expr *row, const char *name,
                      const char *if_none)
{
    int index = type_find_field(row->type, name);
    if (index < 0)
        return REFUSE(checker, at, "%s", type_unknown_field(checker->arena, row->type, name));
    return expr_field(checker->arena, row, (size_t)index, if_none);
}

const Type *key_type(struct arena *arena, const Type *dict)
{
    return dict->kind == KIND__MAP ? dict->element->fields[0]->type : type_new(arena, KIND__STRING);
}

const Type *member_type(struct arena *arena, const Type *dict, const char *name)
{
    if (dict->kind == KIND__JSON)
        return type_mixed(arena, dict->element ? member_type(arena, dict->element, name) : NULL);
    if (dict->kind == KIND__MAP)
        return dict->element->fields[1]->type;
    const Type *type = type_new(arena, KIND__NULL);
    for (size_t i = 0; i < dict->n_fields; i++)
        if (!name || strcmp(name, dict->fields[i]->name) == 0)
            type = type_common(arena, type, dict->fields[i]->type);
    return type;
}

Expr *check_attribute(struct checker *checker, const struct syntax *syntax)
{
    struct arena *arena = checker->arena;
    Expr *constant = check_module_constant(checker, syntax);
    if (constant)
        return constant;
    Expr *owner = check(checker, syntax->args[0]);
    if (owner->type->logical)
        return check_property(checker, syntax, owner);
    const char *if_none = no_attribute(arena, syntax->name);
    if (expr_kind(owner) == KIND__ROW)
        return field_of(checker, syntax->at, owner, syntax->name, if_none);
    /* Beam's Timestamp is a float of seconds here, and this is how pipelines take it apart. */
    if (expr_kind(owner) == KIND__FLOAT && strcmp(syntax->name, "micros") == 0)
        return expr_reject_none(
            arena, expr_call(arena, "micros", type_new(arena, KIND__INT), ARGS(owner)), 0, if_none);
    if (!may_be(owner, KIND__MAP))
        return REFUSE(
            checker, syntax->at, "%s has no field '%s'. %s", python_type(owner->type), syntax->name,
            strcmp(syntax->name, "length") == 0 ? "Use len()." : "To call a method, add ().");
    Expr *key = expr_string(arena, str_of(syntax->name));
    const Type *type = member_type(arena, owner->type, syntax->name);
    return expr_reject_none(arena, expr_call(arena, "get", type, ARGS(owner, key)), 0, if_none);
}

static const Type *item_type(struct arena *arena, const Type *sequence)
{
    if (sequence->kind == KIND__JSON)
        return type_mixed(arena, sequence->element ? item_type(arena, sequence->element) : NULL);
    if (sequence->kind == KIND__BYTES)
        return type_new(arena, KIND__INT);
    return sequence->kind == KIND__LIST ? sequence->element : sequence;
}

Expr *item_of(struct checker *checker, const char *at, const char *key_at, Expr *owner, Expr *key)
{
    struct arena *arena = checker->arena;
    Kind kind = expr_kind(owner);
    if (owner->type->logical == LOGICAL__RE_MATCH)
        return match_group(checker, key_at, owner, key);
    if (kind == KIND__ROW && field_name(key))
        return field_of(checker, key_at, owner, field_name(key), NOT_SUBSCRIPTABLE);
    if (kind == KIND__ROW)
        key = check_operand(checker, key_at, key, KIND__STRING, "the name of a field");
    if (kind == KIND__ROW || kind == KIND__MAP || kind == KIND__NULL ||
        (kind == KIND__JSON && type_usual(key->type)->kind == KIND__STRING)) {
        const Type *type = member_type(arena, owner->type, field_name(key));
        return expr_reject_none(arena, expr_call(arena, "key", type, ARGS(owner, key)), 0,
                                NOT_SUBSCRIPTABLE);
    }
    if (!kind_is_sequence(kind) && kind != KIND__JSON)
        return REFUSE(checker, at, "%s has no items. For its digits, use str().",
                      python_type(owner->type));
    key = check_operand(checker, key_at, key, KIND__INT, "an index");
    Expr *item = expr_call(arena, "item", item_type(arena, owner->type), ARGS(owner, key));
    expr_reject_none(arena, item, 0, NOT_SUBSCRIPTABLE);
    return expr_reject_none(arena, item, 1, "$0 indices must be integers or slices, not NoneType");
}

Expr *check_subscript(struct checker *checker, const struct syntax *syntax)
{
    Expr *owner = check(checker, syntax->args[0]);
    return item_of(checker, syntax->at, syntax->args[1]->at, owner,
                   check_maybe_text(checker, syntax->args[1]));
}

Expr *check_slice(struct checker *checker, const struct syntax *syntax)
{
    Expr **args = check_args(checker, syntax, 0);
    if (!kind_is_sequence(expr_kind(args[0])) && !may_be(args[0], KIND__LIST))
        return REFUSE(checker, syntax->at, "%s cannot be sliced. Convert it with str().",
                      python_type(args[0]->type));
    for (size_t i = 1; i < syntax->count; i++)
        args[i] =
            check_operand(checker, syntax->args[i]->at, args[i], KIND__INT, "a slice's bound");
    Expr *slice = expr_call(checker->arena, "slice", args[0]->type, args, syntax->count);
    return expr_reject_none(checker->arena, slice, 0, NOT_SUBSCRIPTABLE);
}

/* A row cannot tell a missing field from a null one, so both give the default. */
static Expr *compile_get(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct arena *arena = checker->arena;
    Expr *dict = call->args[0];
    const char *name = field_name(call->args[1]);
    if (expr_kind(dict) != KIND__ROW || !name) {
        const Type *type = member_type(arena, dict->type, name);
        return invoke(call, call->count > 2 ? type_common(arena, type, call->args[2]->type) : type);
    }
    Expr *field = field_of(checker, call->at, dict, name, no_attribute(arena, "get"));
    if (call->count == 2)
        return field;
    struct binding value = binding_open(checker, field);
    return binding_close(
        checker, value,
        expr_choose(arena, expr_is_none(arena, value.variable), call->args[2], value.variable));
}

static Expr *compile_keys(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    return invoke(call, type_list(arena, key_type(arena, call->args[0]->type)));
}

static Expr *compile_values(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    return invoke(call, type_list(arena, member_type(arena, call->args[0]->type, NULL)));
}

static Expr *compile_items(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    const Type *dict = call->args[0]->type;
    return invoke(call, type_list(arena, type_pair(arena, key_type(arena, dict),
                                                   member_type(arena, dict, NULL))));
}

static Expr *compile_as_dict(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    Expr *row = call->args[0];
    if (row->op == EXPR_OP__WHOLE_ROW)
        return row;
    return expr_reject_none(arena, expr_call(arena, "relabel", row->type, ARGS(row)), 0,
                            no_attribute(arena, call->function->name));
}

Expr *compile_row(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    Type *row = type_new(arena, KIND__ROW);
    Expr **values = ARENA_ARRAY(arena, Expr *, call->syntax->count);
    if (call->syntax->count > MAX_FIELDS + 1)
        return REFUSE(call->checker, call->at, "a row can have at most %d fields.", MAX_FIELDS);
    for (size_t i = 1; i < call->syntax->count; i++) {
        const struct syntax *keyword = call->syntax->args[i];
        values[i - 1] = check_maybe_text(call->checker, keyword->args[0]);
        type_add_field(arena, row, keyword->name, values[i - 1]->type);
    }
    return expr_call(arena, "row", row, values, row->n_fields);
}

static const struct function methods[] = {
    {"_asdict", {TAKES_VALUE}, .compile = compile_as_dict},
    {"as_dict", {TAKES_VALUE}, .compile = compile_as_dict},
    {"get", {TAKES_VALUE, TAKES_ANY, TAKES_ANY}, .optional = 1, .compile = compile_get},
    {"items", {TAKES_VALUE}, .compile = compile_items},
    {"keys", {TAKES_VALUE}, .compile = compile_keys},
    {"values", {TAKES_VALUE}, .compile = compile_values},
    {0},
};

static const struct function of_list[] = {
    {"count", {TAKES_VALUE, TAKES_ANY}, .result = KIND__INT},
    {"index", {TAKES_VALUE, TAKES_ANY}, .result = KIND__INT},
    {0},
};

static const struct function of_beam[] = {
    {"Row", .options = "*", .compile = compile_row},
    {0},
};

const struct library beam_module = {"beam", .is_module = true, .functions = of_beam};
const struct library dict_methods = {"dict", .functions = methods};
const struct library list_methods = {"list", "list.", .functions = of_list};
