/* Fitting the arguments of a call to the function's parameters. */
#include <strings.h>

#include "control/expr/functions.h"

const char *no_attribute(struct arena *arena, const char *name)
{
    return arena_printf(arena, "'NoneType' object has no attribute '%s'", name);
}

size_t parameter_count(const struct function *function)
{
    size_t count = 0;
    while (count < MAX_PARAMETERS && function->parameters[count] != TAKES_NOTHING)
        count++;
    return count;
}

static enum parameter parameter_at(const struct function *function, size_t index)
{
    return function->parameters[MIN(index, parameter_count(function) - 1)];
}

static bool is_method(const struct invocation *call)
{
    return !call->library->is_module && call->library != &builtins;
}

/* NULL if the argument may be None. */
static const char *none_message(const struct invocation *call, size_t index)
{
    struct arena *arena = call->checker->arena;
    if (index < MAX_PARAMETERS && call->skipped >> index & 1)
        return NULL;
    if (index == 0 && is_method(call))
        return no_attribute(arena, call->function->name);
    if (index == 0 && call->function->if_none)
        return call->function->if_none;
    switch (parameter_at(call->function, index)) {
    case TAKES_ANY:
    case TAKES_SYNTAX:
    case TAKES_STR_OR_NONE:
    case TAKES_TIMEZONE:
        return NULL;
    case TAKES_STR:
        return "must be str, not NoneType";
    case TAKES_INT:
        return "'NoneType' object cannot be interpreted as an integer";
    case TAKES_FLOAT:
    case TAKES_NUMBER:
        return "must be real number, not NoneType";
    case TAKES_LIST:
        return "'NoneType' object is not iterable";
    default:
        return arena_printf(arena, "%s() cannot take None", call->function->name);
    }
}

Expr *invoke(const struct invocation *call, const Type *result)
{
    struct arena *arena = call->checker->arena;
    const char *kernel = call->function->name;
    if (call->library->prefix)
        kernel = arena_printf(arena, "%s%s", call->library->prefix, kernel);
    Expr *expr = expr_call(arena, kernel, result, call->args, call->count);
    for (size_t i = 0; i < call->count; i++)
        if (none_message(call, i))
            expr_reject_none(arena, expr, i, none_message(call, i));
    return expr;
}

static bool names_utf8(const Expr *expr)
{
    const char *name = expr_is_literal(expr, KIND__STRING) ? (const char *)expr->text.data : "";
    return strcasecmp(name, "utf-8") == 0 || strcasecmp(name, "utf8") == 0;
}

static Expr *fit_logical(const struct invocation *call, Expr *arg, Logical wanted, const char *what)
{
    if (arg->type->logical == wanted || expr_kind(arg) == KIND__NULL)
        return arg;
    return REFUSE(call->checker, call->at, "%s must be a datetime.%s, not %s.", what,
                  logical_name(wanted), python_type(arg->type));
}

static Expr *fit(const struct invocation *call, size_t index)
{
    struct checker *checker = call->checker;
    const char *name = call->function->name;
    const char *what =
        arena_printf(checker->arena, "argument %zu of %s()", index + !is_method(call), name);
    enum parameter parameter = parameter_at(call->function, index);
    Expr *arg = call->args[index];
    switch (parameter) {
    case TAKES_PATTERN:
        return arg->type->logical == LOGICAL__RE_PATTERN
                   ? expr_relabel(checker->arena, arg, LOGICAL__ONLY_ITS_KIND)
                   : check_operand(checker, call->at, arg, KIND__STRING, what);
    case TAKES_TIMEDELTA:
        return fit_logical(call, arg, LOGICAL__TIMEDELTA, what);
    case TAKES_TIMEZONE:
        return fit_logical(call, arg, LOGICAL__TIMEZONE, what);
    case TAKES_STR:
    case TAKES_STR_OR_NONE:
        return check_operand(checker, call->at, arg, KIND__STRING, what);
    case TAKES_BYTES:
        return check_operand(checker, call->at, arg, KIND__BYTES, what);
    case TAKES_INT:
        return check_operand(checker, call->at, arg, KIND__INT, what);
    case TAKES_FLOAT:
    case TAKES_NUMBER:
        if (!may_be_number(arg))
            return REFUSE(checker, call->at,
                          "%s must be a number, not %s. Convert it with float().", what,
                          python_type(arg->type));
        return (parameter == TAKES_FLOAT ? expr_as_float : expr_as_number)(checker->arena, arg);
    case TAKES_LIST:
        return check_iterable(checker, call->at, arg);
    case TAKES_UTF8:
        return names_utf8(arg) ? arg
                               : REFUSE(checker, call->at, "%s() supports only 'utf-8'.", name);
    default:
        return arg;
    }
}

/* The place of a word among those of `words`, counted from the last, which is 1. 0: not there. */
static size_t place_from_end(const char *words, const char *word)
{
    size_t place = 0;
    for (const char *p = words; p && *p; p += *p == ' ') {
        struct str next = {p, strcspn(p, " ")};
        place += place || str_equal(next, str_of(word));
        p += next.len;
    }
    return place;
}

const struct syntax *option_syntax(const struct invocation *call, const char *name)
{
    for (size_t i = 1; i < call->syntax->count; i++) {
        const struct syntax *arg = call->syntax->args[i];
        if (arg->kind == SYNTAX_KEYWORD && strcmp(arg->name, name) == 0)
            return arg->args[0];
    }
    return NULL;
}

Expr *option_or(const struct invocation *call, const char *name, Expr *otherwise)
{
    const struct syntax *given = option_syntax(call, name);
    return given ? check(call->checker, given) : otherwise;
}

static void add_keyword(struct invocation *call, const struct syntax *keyword)
{
    struct checker *checker = call->checker;
    const struct function *function = call->function;
    const char *options = function->options;
    size_t place = place_from_end(function->keywords, keyword->name);
    size_t index = parameter_count(function) - place;
    if (option_syntax(call, keyword->name) != keyword->args[0] ||
        (place && index < call->count && !(call->skipped >> index & 1))) {
        source_refuse(checker->source, keyword->at, "'%s' is given twice.", keyword->name);
    } else if (place) {
        while (call->count <= index) {
            call->skipped |= 1U << call->count;
            ARENA_PUSH(checker->arena, call->args, call->count, expr_none(checker->arena));
        }
        call->args[index] = check_maybe_text(checker, keyword->args[0]);
        call->skipped &= ~(1U << index);
    } else if (!place_from_end(options, keyword->name) && !place_from_end(options, "*")) {
        const char *names = options ? options : function->keywords;
        source_refuse(checker->source, keyword->at, "%s() has no keyword '%s'. %s%s.",
                      function->name, keyword->name,
                      names ? "These are supported: " : "Pass the value by position",
                      names ? names : "");
    }
}

static Expr *check_positional(const struct invocation *call, const struct syntax *arg)
{
    struct checker *checker = call->checker;
    if (call->count < MAX_PARAMETERS && call->function->parameters[call->count] == TAKES_SYNTAX)
        return expr_none(checker->arena);
    if (call->function->takes_set && syntax_calls(arg, "set") && arg->count == 2 &&
        arg->args[1]->kind != SYNTAX_KEYWORD)
        return check_distinct(checker, arg->args[1]);
    return (is_method(call) ? check_maybe_text : check)(checker, arg);
}

static void add_arguments(struct invocation *call)
{
    for (size_t i = 1; call->syntax && i < call->syntax->count; i++) {
        const struct syntax *arg = call->syntax->args[i];
        if (arg->kind == SYNTAX_KEYWORD) {
            add_keyword(call, arg);
            continue;
        }
        Expr *value = check_positional(call, arg);
        ARENA_PUSH(call->checker->arena, call->args, call->count, value);
    }
}

static void check_count(const struct invocation *call)
{
    const struct function *function = call->function;
    size_t most = parameter_count(function), fewest = most - function->optional;
    size_t count = call->count, first_skipped = (size_t)ffs((int)call->skipped);
    if (first_skipped && first_skipped <= fewest)
        count = first_skipped - 1;
    if (count >= fewest && (count <= most || function->variadic))
        return;
    size_t bound = (count < fewest ? fewest : most) - is_method(call);
    source_refuse(call->checker->source, call->at, "%s() takes %s%zu argument%s, not %zu.",
                  function->name,
                  fewest == most && !function->variadic ? ""
                  : count < fewest                      ? "at least "
                                                        : "at most ",
                  bound, bound == 1 ? "" : "s", count - is_method(call));
}

const Type *declared_result(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    const struct function *function = call->function;
    if (function->logical)
        return type_logical(arena, function->logical);
    return function->result == KIND__LIST ? type_list(arena, type_new(arena, KIND__STRING))
                                          : type_new(arena, function->result);
}

Expr *compile_call(struct invocation call)
{
    add_arguments(&call);
    check_count(&call);
    if (error_is_set(&call.checker->source->error))
        return expr_none(call.checker->arena);
    bool always_fails = false;
    for (size_t i = 0; i < call.count; i++) {
        call.args[i] = fit(&call, i);
        always_fails |= expr_kind(call.args[i]) == KIND__NULL && none_message(&call, i);
    }
    return call.function->compile && !always_fails ? call.function->compile(&call)
                                                   : invoke(&call, declared_result(&call));
}
