/* Finding the module, function, constant or method that a name stands for. */
#include "control/expr/functions.h"
#include "dataplane/base/suggest.h"

static const struct library *const modules[] = {
    &beam_module, &datetime_module, &hashlib_module, &ipaddress_module,
    &json_module, &math_module,     &re_module};

/* A mixed value can only have the methods of the first few. */
#define PLAIN_TYPES 3
static const struct library *const types[] = {
    &str_methods,  &dict_methods,      &bytes_methods,   &datetime_methods,
    &date_methods, &timedelta_methods, &address_methods, &network_methods,
    &hash_methods, &pattern_methods,   &match_methods,   &list_methods};

static const struct library *find_library(const struct library *const *libraries, size_t count,
                                          const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(libraries[i]->name, name) == 0)
            return libraries[i];
    return NULL;
}

static const struct library *find_module(const char *name)
{
    return find_library(modules, LENGTH_OF(modules),
                        strcmp(name, "apache_beam") == 0 ? "beam" : name);
}

const struct function *find_function(const struct library *library, const char *name)
{
    for (; library; library = library->base)
        for (const struct function *function = library->functions; function->name; function++)
            if (strcmp(function->name, name) == 0)
                return function;
    return NULL;
}

const struct library *methods_of(const Expr *owner, const char *name)
{
    if (!may_be(owner, KIND__NULL))
        return find_library(types, LENGTH_OF(types), python_type(owner->type));
    /* Text has methods of the same names. */
    if (type_usual(owner->type)->kind == KIND__LIST && find_function(&list_methods, name))
        return &list_methods;
    for (size_t i = 0; i < (expr_kind(owner) == KIND__JSON ? PLAIN_TYPES : LENGTH_OF(types)); i++)
        if (find_function(types[i], name))
            return types[i];
    return &str_methods;
}

static const char *last_part(const char *dotted)
{
    return strrchr(dotted, '.') ? strrchr(dotted, '.') + 1 : dotted;
}

/* The full name of a module's function that is called `name`, in a class or not; or NULL. */
static const char *qualify(struct arena *arena, const struct library *module, const char *name)
{
    for (const struct function *function = module->functions; function->name; function++)
        if (strcmp(last_part(function->name), name) == 0)
            return arena_printf(arena, "%s.%s", module->name, function->name);
    return NULL;
}

Expr *refuse_unknown(struct checker *checker, const char *at, const struct library *library,
                     const char *name)
{
    struct arena *arena = checker->arena;
    struct suggestion suggestion = {.typed = name};
    const char *names = "";
    for (const struct library *part = library; part; part = part->base)
        for (const struct function *function = part->functions; function->name; function++) {
            suggestion_offer(&suggestion, function->name);
            names = arena_printf(arena, "%s%s%s", names, *names ? ", " : "", function->name);
        }
    for (size_t i = 0; i < LENGTH_OF(modules); i++)
        if ((library == &builtins || library == modules[i]) && qualify(arena, modules[i], name))
            suggestion.best = qualify(arena, modules[i], name);
    return REFUSE(checker, at, "%s%s%s is not supported. %s", library->name,
                  *library->name ? "." : "", name,
                  suggestion.best ? arena_printf(arena, "Did you mean '%s'?", suggestion.best)
                                  : arena_printf(arena, "These are: %s.", names));
}

static void refuse_module(struct checker *checker, const char *at, const char *name)
{
    const char *names = "";
    for (size_t i = 0; i < LENGTH_OF(modules); i++)
        names = arena_printf(checker->arena, "%s%s%s", names, i ? ", " : "", modules[i]->name);
    source_refuse(checker->source, at, "the module '%s' is not supported. These are: %s.", name,
                  names);
}

void check_imports(struct checker *checker)
{
    for (size_t i = 0; i < checker->script->import_count; i++) {
        const struct import *import = &checker->script->imports[i];
        /* `typing` serves annotations, which are never evaluated. */
        if (!find_module(import->module) && strcmp(import->module, "typing") != 0)
            refuse_module(checker, import->at, import->module);
    }
}

void check_other_module(struct checker *checker, const struct syntax *syntax)
{
    static const char *const names[] = {"base64", "os", "random", "time", "urllib", "uuid"};
    while (syntax->kind == SYNTAX_ATTRIBUTE)
        syntax = syntax->args[0];
    for (size_t i = 0; syntax->kind == SYNTAX_NAME && i < LENGTH_OF(names); i++)
        if (strcmp(syntax->name, names[i]) == 0 && !is_variable(checker, syntax->name))
            refuse_module(checker, syntax->at, syntax->name);
}

/* A module needs no import, since a one-line expression has no room for one. */
struct member find_member(const struct checker *checker, const struct syntax *syntax)
{
    if (syntax->kind == SYNTAX_ATTRIBUTE) {
        struct member owner = find_member(checker, syntax->args[0]);
        if (!owner.module || !owner.name)
            return (struct member){owner.module, syntax->name};
        /* What can be called is a class, and has members of its own. */
        if (!find_function(owner.module, owner.name))
            return (struct member){0};
        owner.name = arena_printf(checker->arena, "%s.%s", owner.name, syntax->name);
        return owner;
    }
    if (syntax->kind != SYNTAX_NAME || is_variable(checker, syntax->name))
        return (struct member){0};
    struct import meant = {.module = syntax->name};
    for (size_t i = 0; i < checker->script->import_count; i++)
        if (strcmp(checker->script->imports[i].alias, syntax->name) == 0)
            meant = checker->script->imports[i];
    return (struct member){find_module(meant.module), meant.member};
}

static Expr *constant_value(struct arena *arena, const struct constant *constant)
{
    if (!constant->is_int)
        return expr_float(arena, constant->value);
    Expr *integer = expr_int(arena, (int64_t)constant->value);
    integer->type->logical = constant->logical;
    return integer;
}

Expr *check_module_constant(struct checker *checker, const struct syntax *syntax)
{
    struct member member = find_member(checker, syntax);
    if (!member.module || !member.name)
        return NULL;
    for (const struct constant *constant = member.module->constants; constant && constant->name;
         constant++)
        if (strcmp(constant->name, member.name) == 0)
            return constant_value(checker->arena, constant);
    if (find_function(member.module, member.name))
        return REFUSE(checker, syntax->at, "%s is a function. Call it: %s(...).", member.name,
                      member.name);
    return refuse_unknown(checker, syntax->at, member.module, member.name);
}
