/* Python's built-in functions. */
#include "control/expr/functions.h"

static Expr *refuse_argument(const struct invocation *call)
{
    return REFUSE(call->checker, call->at, "%s() does not apply to %s.", call->function->name,
                  python_type(call->args[0]->type));
}

static Expr *compile_bool(const struct invocation *call)
{
    return expr_truth(call->checker->arena, call->args[0]);
}

static Expr *compile_abs(const struct invocation *call)
{
    return unary_arithmetic(call->checker, call->at, "abs", call->args[0]);
}

/* int() and float(). */
static Expr *compile_number(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    Expr *arg = call->args[0];
    if (arg->type->logical == LOGICAL__IP_ADDRESS && call->function->result == KIND__INT &&
        call->count == 1)
        return expr_reject_none(arena, expr_call(arena, "ip.int", declared_result(call), ARGS(arg)),
                                0, call->function->if_none);
    if (expr_calls(arg, "hash.hexdigest") && call->count == 2 &&
        expr_is_literal(call->args[1], KIND__INT) && call->args[1]->integer == 16)
        return expr_call(arena, "int_of_hash", type_mixed(arena, declared_result(call)), call->args,
                         call->count);
    if (!may_be_number(arg) && !may_be(arg, KIND__STRING) && !may_be(arg, KIND__BYTES))
        return refuse_argument(call);
    return invoke(call, declared_result(call));
}

static Expr *compile_len(const struct invocation *call)
{
    const Type *type = call->args[0]->type;
    if (type->kind == KIND__BOOL || type->logical || type_is_number(type))
        return refuse_argument(call);
    return invoke(call, type_new(call->checker->arena, KIND__INT));
}

static Expr *compile_round(const struct invocation *call)
{
    return invoke(call, call->count > 1 ? call->args[0]->type
                                        : type_new(call->checker->arena, KIND__INT));
}

static Expr *compile_sum(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    const Type *element = call->args[0]->type->element;
    if (element->kind == KIND__BOOL || element->kind == KIND__NULL)
        return invoke(call, type_new(arena, KIND__INT));
    if (!type_is_number(element) && element->kind != KIND__JSON)
        return REFUSE(call->checker, call->at, "sum() adds numbers, not %s.", python_type(element));
    return invoke(call, element);
}

/* The `key` of each item of a list that is cheap to repeat; NULL if the call has none. */
static Expr *keys_of(const struct invocation *call, Expr *list)
{
    const struct syntax *key = option_syntax(call, "key");
    if (!key)
        return NULL;
    Expr *item = each_item(call->checker, list);
    return each_close(call->checker, list, item, NULL, check_applied(call->checker, key, item));
}

static Expr *compile_sorted(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct binding list = binding_open(checker, call->args[0]);
    Expr *keys = keys_of(call, list.variable);
    Expr *reverse = check_operand(checker, call->at,
                                  option_or(call, "reverse", expr_bool(checker->arena, false)),
                                  KIND__INT, "reverse");
    Expr *args[] = {list.variable, reverse, keys};
    Expr *sorted = expr_call(checker->arena, "sorted", list.value->type, args, keys ? 3 : 2);
    return binding_close(checker, list,
                         expr_reject_none(checker->arena, sorted, 1, "reverse is None"));
}

static Expr *extreme_of_list(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct arena *arena = checker->arena;
    const char *name = call->function->name;
    struct binding list = binding_open(checker, check_iterable(checker, call->at, call->args[0]));
    if (expr_kind(list.value) == KIND__NULL)
        return list.value;
    Expr *keys = keys_of(call, list.variable), *otherwise = option_or(call, "default", NULL);
    Expr *best = keys ? item_of(checker, call->at, call->at, list.variable,
                                expr_call(arena, arena_printf(arena, "%s_index", name),
                                          type_new(arena, KIND__INT), ARGS(keys)))
                      : expr_call(arena, name, list.value->type->element, ARGS(list.variable));
    if (otherwise) {
        struct binding fallback = binding_open(checker, otherwise);
        best = binding_close(checker, fallback,
                             expr_choose(arena, list.variable, best, fallback.variable));
    }
    return binding_close(checker, list, best);
}

/* any() and all(). Unlike a list, a generator goes only as far as the item that decides. */
static Expr *compile_quantifier(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    const struct syntax *arg = call->syntax->args[1];
    bool is_lazy = (arg->kind == SYNTAX_COMPREHENSION && arg->at[0] != '[') ||
                   syntax_calls(arg, "map") || syntax_calls(arg, "filter");
    if (!is_lazy)
        return invoke(call, declared_result(call));
    bool sought = strcmp(call->function->name, "any") == 0;
    return (sought ? expr_truth : expr_not)(arena, each_until(arena, call->args[0], sought));
}

static Expr *compile_list(const struct invocation *call)
{
    return call->args[0];
}

static Expr *compile_reversed(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    Expr *list = call->args[0], *none = expr_none(arena);
    return expr_call(arena, "slice", list->type, ARGS(list, none, none, expr_int(arena, -1)));
}

static Expr *refuse_set(const struct invocation *call)
{
    return REFUSE(
        call->checker, call->at,
        "set() can only be the argument of len(), list() or sorted(). Write sorted(set(x)).");
}

static Expr *compile_divmod(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct binding a = binding_open(checker, call->args[0]),
                   b = binding_open(checker, call->args[1]);
    Expr *quotient = binary_arithmetic(checker, call->at, "//", a.variable, b.variable);
    Expr *remainder = binary_arithmetic(checker, call->at, "%", a.variable, b.variable);
    Expr *pair = expr_call(checker->arena, "list", type_list(checker->arena, quotient->type),
                           ARGS(quotient, remainder));
    return binding_close(checker, a, binding_close(checker, b, pair));
}

/* The kernel is given the names of the types. */
static Expr *compile_isinstance(const struct invocation *call)
{
    static const char *const known[] = {"bool", "bytes", "dict", "float", "int", "list", "str"};
    struct arena *arena = call->checker->arena;
    struct syntax *const *types = &call->syntax->args[2];
    size_t count = 1;
    if (types[0]->kind == SYNTAX_LIST) {
        count = types[0]->count;
        types = types[0]->args;
    }
    Expr **args = ARENA_ARRAY(arena, Expr *, 1 + count);
    args[0] = call->args[0];
    for (size_t i = 0; i < count; i++) {
        args[1 + i] = NULL;
        for (size_t j = 0; types[i]->kind == SYNTAX_NAME && j < LENGTH_OF(known); j++)
            if (strcmp(types[i]->name, known[j]) == 0)
                args[1 + i] = expr_string(arena, str_of(known[j]));
        if (!args[1 + i])
            return REFUSE(call->checker, types[i]->at,
                          "isinstance() knows bool, bytes, dict, float, int, list and str, and "
                          "tuples of them.");
    }
    return expr_call(arena, "isinstance", declared_result(call), args, 1 + count);
}

static Expr *compile_ord(const struct invocation *call)
{
    if (!may_be(call->args[0], KIND__STRING) && !may_be(call->args[0], KIND__BYTES))
        return refuse_argument(call);
    return invoke(call, declared_result(call));
}

static Expr *compile_range(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    return invoke(call, type_list(arena, type_new(arena, KIND__INT)));
}

static Expr *compile_enumerate(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    return invoke(call, type_list(arena, type_pair(arena, type_new(arena, KIND__INT),
                                                   call->args[0]->type->element)));
}

static Expr *compile_zip(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    const Type *tuple = call->args[0]->type;
    for (size_t i = 1; i < call->count; i++)
        tuple = type_pair(arena, tuple->element, call->args[i]->type->element);
    return invoke(call, type_list(arena, tuple));
}

/* min() and max(). Of two values they are a comparison and a choice, which work on columns. */
static Expr *compile_extreme(const struct invocation *call)
{
    struct checker *checker = call->checker;
    const char *wins = strcmp(call->function->name, "min") == 0 ? "<" : ">";
    if (call->count == 1)
        return extreme_of_list(call);
    if (call->syntax->count - 1 > call->count)
        return REFUSE(checker, call->at, "with a key or a default, put the values in a list.");
    if (call->count == 2) {
        struct binding a = binding_open(checker, call->args[0]),
                       b = binding_open(checker, call->args[1]);
        Expr *best =
            expr_choose(checker->arena, order_of(checker, call->at, wins, b.variable, a.variable),
                        b.variable, a.variable);
        return binding_close(checker, a, binding_close(checker, b, best));
    }
    const Type *type = call->args[0]->type;
    for (size_t i = 1; i < call->count; i++) {
        order_of(checker, call->at, wins, call->args[i], call->args[0]); /* for its refusal */
        type = type_common(checker->arena, type, call->args[i]->type);
    }
    return invoke(call, type);
}

static const struct function functions[] = {
    {"abs", {TAKES_ANY}, .compile = compile_abs},
    {"all", {TAKES_LIST}, KIND__BOOL, .compile = compile_quantifier},
    {"any", {TAKES_LIST}, KIND__BOOL, .compile = compile_quantifier},
    {"bin", {TAKES_INT}, .compile = compile_in_base},
    {"bool", {TAKES_ANY}, .compile = compile_bool},
    {"chr", {TAKES_INT}, .result = KIND__STRING},
    {"dict", .options = "*", .compile = compile_row},
    {"divmod", {TAKES_NUMBER, TAKES_NUMBER}, .compile = compile_divmod},
    {"enumerate",
     {TAKES_LIST, TAKES_INT},
     .optional = 1,
     .keywords = "start",
     .compile = compile_enumerate},
    {"filter", {TAKES_SYNTAX, TAKES_LIST}, .compile = compile_filter},
    {"float",
     {TAKES_VALUE},
     KIND__FLOAT,
     .compile = compile_number,
     .if_none = "float() argument must be a string or a real number, not 'NoneType'"},
    {"format", {TAKES_ANY, TAKES_STR}, .optional = 1, .compile = compile_format_function},
    {"hex", {TAKES_INT}, .compile = compile_in_base},
    {"int",
     {TAKES_VALUE, TAKES_INT},
     KIND__INT,
     .optional = 1,
     .keywords = "base",
     .compile = compile_number,
     .if_none =
         "int() argument must be a string, a bytes-like object or a real number, not 'NoneType'"},
    {"isinstance", {TAKES_ANY, TAKES_SYNTAX}, KIND__BOOL, .compile = compile_isinstance},
    {"len",
     {TAKES_VALUE},
     .takes_set = true,
     .compile = compile_len,
     .if_none = "object of type 'NoneType' has no len()"},
    {"list", {TAKES_LIST}, .takes_set = true, .compile = compile_list},
    {"map", {TAKES_SYNTAX, TAKES_LIST}, .compile = compile_map},
    {"max", {TAKES_ANY}, .variadic = true, .options = "default key", .compile = compile_extreme},
    {"min", {TAKES_ANY}, .variadic = true, .options = "default key", .compile = compile_extreme},
    {"oct", {TAKES_INT}, .compile = compile_in_base},
    {"ord", {TAKES_VALUE}, KIND__INT, .compile = compile_ord},
    {"range", {TAKES_INT, TAKES_INT, TAKES_INT}, .optional = 2, .compile = compile_range},
    {"repr", {TAKES_ANY}, .result = KIND__STRING},
    {"reversed", {TAKES_LIST}, .compile = compile_reversed},
    {"round",
     {TAKES_NUMBER, TAKES_INT},
     .optional = 1,
     .keywords = "number ndigits",
     .compile = compile_round,
     .if_none = "type NoneType doesn't define __round__ method"},
    {"set", {TAKES_ANY}, .optional = 1, .compile = refuse_set},
    {"sorted",
     {TAKES_LIST},
     .takes_set = true,
     .options = "key reverse",
     .compile = compile_sorted},
    {"str", {TAKES_ANY}, .result = KIND__STRING},
    {"sum", {TAKES_LIST}, .compile = compile_sum},
    {"zip", {TAKES_LIST}, .variadic = true, .compile = compile_zip},
    {0},
};

const struct library builtins = {"", .functions = functions};
