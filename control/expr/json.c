/* Python's `json`. */
#include "control/expr/functions.h"

#define MOST_INDENT 100

static Expr *compile_loads(const struct invocation *call)
{
    if (!may_be(call->args[0], KIND__STRING) && !may_be(call->args[0], KIND__BYTES))
        return REFUSE(call->checker, call->at, "loads() takes text, not %s.",
                      python_type(call->args[0]->type));
    return invoke(call, declared_result(call));
}

/* None, or the text of one level. */
static Expr *indent_of(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    Expr *indent = option_or(call, "indent", expr_none(arena));
    if (expr_is_literal(indent, KIND__INT) && indent->integer <= MOST_INDENT)
        return expr_string(arena,
                           str_of(arena_printf(arena, "%*s", (int)MAX(indent->integer, 0), "")));
    if (expr_is_literal(indent, KIND__NULL) || expr_is_literal(indent, KIND__STRING))
        return indent;
    return REFUSE(call->checker, call->at, "indent must be a constant, such as 2.");
}

static Expr *compile_dumps(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct arena *arena = checker->arena;
    Expr *indent = indent_of(call);
    Expr *comma = expr_string(arena, expr_kind(indent) == KIND__NULL ? STR(", ") : STR(","));
    Expr *colon = expr_string(arena, STR(": "));
    Expr *pair = option_or(call, "separators", NULL);
    if (pair) {
        if (!expr_calls(pair, "list") || pair->n_args != 2 ||
            !expr_is_literal(pair->args[0], KIND__STRING) ||
            !expr_is_literal(pair->args[1], KIND__STRING))
            return REFUSE(checker, call->at,
                          "separators must be two constants, such as (',', ':').");
        comma = pair->args[0];
        colon = pair->args[1];
    }
    const struct syntax *fallback = option_syntax(call, "default");
    if (fallback && (fallback->kind != SYNTAX_NAME || strcmp(fallback->name, "str") != 0))
        return REFUSE(checker, fallback->at, "only default=str is supported.");
    return expr_call(arena, "json.dumps", declared_result(call),
                     ARGS(call->args[0], indent, comma, colon,
                          option_or(call, "sort_keys", expr_bool(arena, false)),
                          option_or(call, "ensure_ascii", expr_bool(arena, true)),
                          expr_bool(arena, fallback)));
}

static const struct function functions[] = {
    {"dumps",
     {TAKES_ANY},
     KIND__STRING,
     .options = "default ensure_ascii indent separators sort_keys",
     .compile = compile_dumps},
    {"loads", {TAKES_VALUE}, KIND__JSON, .compile = compile_loads},
    {0},
};

const struct library json_module = {"json", "json.", .is_module = true, .functions = functions};
