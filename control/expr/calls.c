/* Calls of functions and methods, and properties. */
#include "control/expr/functions.h"

bool syntax_calls(const struct syntax *syntax, const char *function)
{
    return syntax->kind == SYNTAX_CALL && syntax->args[0]->kind == SYNTAX_NAME &&
           strcmp(syntax->args[0]->name, function) == 0;
}

static Expr *call_method(struct invocation call, Expr *owner, const char *name)
{
    struct checker *checker = call.checker;
    call.library = methods_of(owner, name);
    if (!call.library)
        return REFUSE(checker, call.at, "%s has no method %s()%s", python_type(owner->type), name,
                      find_function(&str_methods, name)
                          ? ". For the method of text, convert it with str()."
                          : ".");
    call.function = find_function(call.library, name);
    if (!call.function)
        return refuse_unknown(checker, call.at, call.library, name);
    /* What it would have been is unknown, and so is whose method this is. */
    if (expr_kind(owner) == KIND__NULL)
        return expr_reject_none(checker->arena,
                                expr_call(checker->arena, name, owner->type, ARGS(owner)), 0,
                                no_attribute(checker->arena, name));
    if (call.function->is_property == (call.syntax != NULL))
        return REFUSE(checker, call.at,
                      call.syntax ? "%s is not a method. Leave out the ()."
                                  : "%s is a method. To call it, add ().",
                      name);
    ARENA_PUSH(checker->arena, call.args, call.count, owner);
    return compile_call(call);
}

Expr *check_property(struct checker *checker, const struct syntax *syntax, Expr *owner)
{
    if (!methods_of(owner, syntax->name))
        return REFUSE(checker, syntax->at, "%s has no attribute '%s'.", python_type(owner->type),
                      syntax->name);
    return call_method((struct invocation){checker, .at = syntax->at}, owner, syntax->name);
}

Expr *check_call(struct checker *checker, const struct syntax *syntax)
{
    const struct syntax *callee = syntax->args[0];
    struct member member = find_member(checker, callee);
    bool in_module = member.module && member.name;
    struct invocation call = {checker, syntax->at, syntax,
                              .library = in_module ? member.module : &builtins};
    if (in_module || callee->kind == SYNTAX_NAME) {
        const char *name = in_module ? member.name : callee->name;
        call.function = find_function(call.library, name);
        return call.function ? compile_call(call)
                             : refuse_unknown(checker, call.at, call.library, name);
    }
    if (callee->kind != SYNTAX_ATTRIBUTE)
        return REFUSE(checker, call.at, "only a function can be called. To multiply, write '*'.");
    check_other_module(checker, callee);
    return call_method(call, check(checker, callee->args[0]), callee->name);
}

static bool is_name(const struct checker *checker, const struct syntax *syntax, const char *name)
{
    return syntax->kind == SYNTAX_NAME && strcmp(syntax->name, name) == 0 &&
           !is_variable(checker, name);
}

Expr *check_applied(struct checker *checker, const struct syntax *function, Expr *argument)
{
    if (function->kind == SYNTAX_LAMBDA) {
        const struct local *outer = checker->locals;
        local_define(checker, function->name, argument);
        Expr *result = check(checker, function->args[0]);
        checker->locals = outer;
        return result;
    }
    struct syntax value = {SYNTAX_LITERAL, function->at, .literal = argument};
    struct syntax callee = *function, *args[] = {&callee, &value};
    /* str.lower, given x, is x.lower(). */
    bool is_unbound = function->kind == SYNTAX_ATTRIBUTE && is_name(checker, callee.args[0], "str");
    if (is_unbound)
        callee.args = &args[1];
    return check_call(checker, &(struct syntax){SYNTAX_CALL, function->at, .args = args,
                                                .count = is_unbound ? 1 : 2});
}

Expr *check_named_callable(struct checker *checker, const struct syntax *syntax)
{
    const struct syntax *name = syntax->args[0];
    if (!find_member(checker, name).module &&
        !(name->kind == SYNTAX_NAME && find_function(&builtins, name->name)))
        return REFUSE(checker, syntax->at,
                      "a callable is a lambda, such as 'lambda row: row.price * 2', a def, or the "
                      "name of a supported function, such as json.dumps.");
    return check_applied(checker, name, expr_whole_row(checker->arena, checker->row));
}
