/* Finding the function that a call names, and fitting the arguments to it. */
#include <strings.h>

#include "control/expr/functions.h"
#include "dataplane/base/suggest.h"

static const struct library *const modules[] = {&math_module};
static const struct library *const types[] = {&str_methods, &dict_methods, &bytes_methods};

const char *no_attribute(struct arena *arena, const char *name)
{
    return arena_printf(arena, "'NoneType' object has no attribute '%s'", name);
}

static const struct library *find_library(const struct library *const *libraries, size_t count,
                                          const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(libraries[i]->name, name) == 0)
            return libraries[i];
    return NULL;
}

static const struct function *find_function(const struct library *library, const char *name)
{
    for (const struct function *function = library->functions; function->name; function++)
        if (strcmp(function->name, name) == 0)
            return function;
    return NULL;
}

static Expr *refuse_unknown(struct checker *checker, const char *at, const struct library *library,
                            const char *name)
{
    struct arena *arena = checker->arena;
    struct suggestion suggestion = {.typed = name};
    const char *names = "";
    for (const struct function *function = library->functions; function->name; function++) {
        suggestion_offer(&suggestion, function->name);
        names = arena_printf(arena, "%s%s%s", names, *names ? ", " : "", function->name);
    }
    for (size_t i = 0; library == &builtins && i < LENGTH_OF(modules); i++)
        if (find_function(modules[i], name))
            suggestion.best = arena_printf(arena, "%s.%s", modules[i]->name, name);
    const char *advice = strcmp(name, "format") == 0 ? "Use an f-string."
                         : suggestion.best
                             ? arena_printf(arena, "Did you mean '%s'?", suggestion.best)
                             : arena_printf(arena, "These are: %s.", names);
    return REFUSE(checker, at, "%s%s%s is not supported. %s", library->name,
                  *library->name ? "." : "", name, advice);
}

static Expr *refuse_module(struct checker *checker, const char *at, const char *name)
{
    const char *names = "";
    for (size_t i = 0; i < LENGTH_OF(modules); i++)
        names = arena_printf(checker->arena, "%s%s%s", names, i ? ", " : "", modules[i]->name);
    return REFUSE(checker, at, "the module '%s' is not supported. These are: %s.", name, names);
}

void check_imports(struct checker *checker)
{
    for (size_t i = 0; i < checker->script->import_count; i++) {
        const struct import *import = &checker->script->imports[i];
        if (!find_library(modules, LENGTH_OF(modules), import->module))
            refuse_module(checker, import->at, import->module);
    }
}

/* The `re` of `re.match`, if it is Python's module rather than a misspelt field; or NULL. */
static const struct syntax *other_module(const struct checker *checker, const struct syntax *syntax)
{
    static const char *const names[] = {"base64", "datetime", "hashlib", "ipaddress", "json",
                                        "os",     "random",   "re",      "time",      "uuid"};
    while (syntax->kind == SYNTAX_ATTRIBUTE)
        syntax = syntax->args[0];
    for (size_t i = 0; syntax->kind == SYNTAX_NAME && i < LENGTH_OF(names); i++)
        if (strcmp(syntax->name, names[i]) == 0 && !is_variable(checker, syntax->name))
            return syntax;
    return NULL;
}

/* A module, or something in one. */
struct member {
    const struct library *module; /* NULL: the syntax names neither */
    const char *name;             /* NULL for the module itself */
};

/* A module needs no import, since a one-line expression has no room for one. */
static struct member find_member(const struct checker *checker, const struct syntax *syntax)
{
    if (syntax->kind == SYNTAX_ATTRIBUTE && syntax->args[0]->kind == SYNTAX_NAME) {
        struct member owner = find_member(checker, syntax->args[0]);
        return (struct member){owner.name ? NULL : owner.module, syntax->name};
    }
    if (syntax->kind != SYNTAX_NAME || is_variable(checker, syntax->name))
        return (struct member){0};
    struct import meant = {.module = syntax->name};
    for (size_t i = 0; i < checker->script->import_count; i++)
        if (strcmp(checker->script->imports[i].alias, syntax->name) == 0)
            meant = checker->script->imports[i];
    return (struct member){find_library(modules, LENGTH_OF(modules), meant.module), meant.member};
}

Expr *check_module_constant(struct checker *checker, const struct syntax *syntax)
{
    struct member member = find_member(checker, syntax);
    if (!member.module || !member.name)
        return NULL;
    for (const struct constant *constant = member.module->constants; constant && constant->name;
         constant++)
        if (strcmp(constant->name, member.name) == 0)
            return expr_float(checker->arena, constant->value);
    if (find_function(member.module, member.name))
        return REFUSE(checker, syntax->at, "%s is a function. Call it: %s(...).", member.name,
                      member.name);
    return refuse_unknown(checker, syntax->at, member.module, member.name);
}

static size_t parameter_count(const struct function *function)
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
    if (index == 0 && is_method(call))
        return no_attribute(arena, call->function->name);
    if (index == 0 && call->function->if_none)
        return call->function->if_none;
    switch (parameter_at(call->function, index)) {
    case TAKES_ANY:
    case TAKES_STR_OR_NONE:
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
    if (call->library->is_module)
        kernel = arena_printf(arena, "%s.%s", call->library->name, kernel);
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

static Expr *fit(const struct invocation *call, size_t index)
{
    struct checker *checker = call->checker;
    const char *name = call->function->name;
    const char *what =
        arena_printf(checker->arena, "argument %zu of %s()", index + !is_method(call), name);
    enum parameter parameter = parameter_at(call->function, index);
    Expr *arg = call->args[index];
    switch (parameter) {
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
        if (!may_be(arg, KIND__LIST))
            return REFUSE(checker, call->at, "%s must be a list, not %s.", what,
                          python_type(arg->type));
        return arg;
    case TAKES_UTF8:
        return names_utf8(arg) ? arg
                               : REFUSE(checker, call->at, "%s() supports only 'utf-8'.", name);
    default:
        return arg;
    }
}

static Expr *compile(struct invocation call, const char *name)
{
    struct arena *arena = call.checker->arena;
    const struct function *function = call.function = find_function(call.library, name);
    if (!function)
        return refuse_unknown(call.checker, call.at, call.library, name);
    size_t most = parameter_count(function), fewest = most - function->optional;
    if (call.count < fewest || (call.count > most && !function->variadic)) {
        size_t bound = (call.count < fewest ? fewest : most) - is_method(&call);
        return REFUSE(call.checker, call.at, "%s() takes %s%zu argument%s, not %zu.", name,
                      fewest == most && !function->variadic ? ""
                      : call.count < fewest                 ? "at least "
                                                            : "at most ",
                      bound, bound == 1 ? "" : "s", call.count - is_method(&call));
    }

    bool always_fails = false;
    for (size_t i = 0; i < call.count; i++) {
        call.args[i] = fit(&call, i);
        always_fails |= expr_kind(call.args[i]) == KIND__NULL && none_message(&call, i);
    }
    if (function->compile && !always_fails)
        return function->compile(&call);
    return invoke(&call, function->result == KIND__LIST
                             ? type_list(arena, type_new(arena, KIND__STRING))
                             : type_new(arena, function->result));
}

/* A value of no one type has whichever method is asked of it. */
static const struct library *methods_of(const Expr *owner, const char *name)
{
    if (!may_be(owner, KIND__NULL))
        return find_library(types, LENGTH_OF(types), python_type(owner->type));
    for (size_t i = 0; i < LENGTH_OF(types); i++)
        if (find_function(types[i], name))
            return types[i];
    return &str_methods;
}

Expr *check_call(struct checker *checker, const struct syntax *syntax)
{
    const struct syntax *callee = syntax->args[0];
    struct member member = find_member(checker, callee);
    bool in_module = member.module && member.name;
    struct invocation call = {checker, syntax->at,
                              .library = in_module ? member.module : &builtins};
    if (in_module || callee->kind == SYNTAX_NAME) {
        const char *name = in_module ? member.name : callee->name;
        if (!find_function(call.library, name))
            return refuse_unknown(checker, call.at, call.library, name);
        call.args = check_args(checker, syntax, 1);
        call.count = syntax->count - 1;
        return compile(call, name);
    }
    if (callee->kind != SYNTAX_ATTRIBUTE)
        return REFUSE(checker, call.at, "only a function can be called. To multiply, write '*'.");
    const struct syntax *module = other_module(checker, callee);
    if (module)
        return refuse_module(checker, module->at, module->name);

    Expr *owner = check(checker, callee->args[0]);
    call.library = methods_of(owner, callee->name);
    if (!call.library)
        return REFUSE(checker, call.at, "%s has no method %s()%s", python_type(owner->type),
                      callee->name,
                      find_function(&str_methods, callee->name)
                          ? ". For the method of text, convert it with str()."
                          : ".");
    ARENA_PUSH(checker->arena, call.args, call.count, owner);
    for (size_t i = 1; i < syntax->count; i++) {
        Expr *arg = check_maybe_text(checker, syntax->args[i]);
        ARENA_PUSH(checker->arena, call.args, call.count, arg);
    }
    return compile(call, callee->name);
}
