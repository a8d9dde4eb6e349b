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
    const Expr *arg = call->args[0];
    if (!may_be_number(arg) && !may_be(arg, KIND__STRING) && !may_be(arg, KIND__BYTES))
        return refuse_argument(call);
    return invoke(call, type_new(call->checker->arena, call->function->result));
}

static Expr *compile_len(const struct invocation *call)
{
    if (expr_kind(call->args[0]) == KIND__BOOL || type_is_number(call->args[0]->type))
        return refuse_argument(call);
    return invoke(call, type_new(call->checker->arena, KIND__INT));
}

static Expr *compile_round(const struct invocation *call)
{
    return invoke(call, call->count > 1 ? call->args[0]->type
                                        : type_new(call->checker->arena, KIND__INT));
}

static const Type *element_of(struct arena *arena, const Type *list)
{
    return list->kind == KIND__LIST ? list->element : type_mixed(arena, type_usual(list)->element);
}

static Expr *compile_sum(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    const Type *element = element_of(arena, call->args[0]->type);
    if (element->kind == KIND__BOOL || element->kind == KIND__NULL)
        return invoke(call, type_new(arena, KIND__INT));
    if (!type_is_number(element) && element->kind != KIND__JSON)
        return REFUSE(call->checker, call->at, "sum() adds numbers, not %s.", python_type(element));
    return invoke(call, element);
}

/* min() and max(). Of two values they are a comparison and a choice, which work on columns. */
static Expr *compile_extreme(const struct invocation *call)
{
    struct checker *checker = call->checker;
    const char *wins = strcmp(call->function->name, "min") == 0 ? "<" : ">";
    if (call->count == 1)
        return may_be(call->args[0], KIND__LIST)
                   ? invoke(call, element_of(checker->arena, call->args[0]->type))
                   : refuse_argument(call);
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
    {"all", {TAKES_LIST}, .result = KIND__BOOL},
    {"any", {TAKES_LIST}, .result = KIND__BOOL},
    {"bool", {TAKES_ANY}, .compile = compile_bool},
    {"float",
     {TAKES_VALUE},
     KIND__FLOAT,
     .compile = compile_number,
     .if_none = "float() argument must be a string or a real number, not 'NoneType'"},
    {"int",
     {TAKES_VALUE, TAKES_INT},
     KIND__INT,
     .optional = 1,
     .compile = compile_number,
     .if_none =
         "int() argument must be a string, a bytes-like object or a real number, not 'NoneType'"},
    {"len",
     {TAKES_VALUE},
     .compile = compile_len,
     .if_none = "object of type 'NoneType' has no len()"},
    {"max", {TAKES_ANY}, .variadic = true, .compile = compile_extreme},
    {"min", {TAKES_ANY}, .variadic = true, .compile = compile_extreme},
    {"repr", {TAKES_ANY}, .result = KIND__STRING},
    {"round",
     {TAKES_NUMBER, TAKES_INT},
     .optional = 1,
     .compile = compile_round,
     .if_none = "type NoneType doesn't define __round__ method"},
    {"str", {TAKES_ANY}, .result = KIND__STRING},
    {"sum", {TAKES_LIST}, .compile = compile_sum},
    {0},
};

const struct library builtins = {"", .functions = functions};
