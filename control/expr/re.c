/* Python's `re`. A constant pattern is compiled here too, for its mistakes and its groups. */
#include <ctype.h>

#include "control/expr/functions.h"
#include "dataplane/base/regex.h"

#define ALIASES(short_name, long_name, value)                                                      \
    {short_name, value, .is_int = true},                                                           \
    {                                                                                              \
        long_name, value, .is_int = true                                                           \
    }

/* What the whole match is called if the pattern is not constant, and so its groups are unknown. */
#define UNKNOWN_GROUPS "match"

static const struct constant flags[] = {
    ALIASES("A", "ASCII", 256),
    ALIASES("I", "IGNORECASE", 2),
    ALIASES("M", "MULTILINE", 8),
    ALIASES("S", "DOTALL", 16),
    ALIASES("U", "UNICODE", 32),
    ALIASES("X", "VERBOSE", 64),
    {0},
};

/* Negative if they are not constant. */
static int64_t flag_bits(const Expr *expr)
{
    if (expr_calls(expr, "|"))
        return flag_bits(expr->args[0]) | flag_bits(expr->args[1]);
    return expr_is_literal(expr, KIND__INT) ? expr->integer : -1;
}

/* Moves the `flags`, which a function of the module has last, to the front of its pattern. */
static void inline_flags(struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    if (!call->library->is_module || call->count < parameter_count(call->function))
        return;
    int64_t bits = flag_bits(call->args[--call->count]);
    const char *front = "";
    for (const struct constant *flag = flags; flag->name; flag += 2)
        if (bits & (int64_t)flag->value) {
            front = arena_printf(arena, "%s(?%c)", front, tolower(flag->name[0]));
            bits ^= (int64_t)flag->value;
        }
    if (bits)
        source_refuse(call->checker->source, call->at,
                      "flags must be constant, such as re.I | re.M.");
    Expr *pattern = call->args[0];
    call->args[0] =
        expr_concatenate(arena, pattern->type, ARGS(expr_string(arena, str_of(front)), pattern));
    if (call->args[0]->op == EXPR_OP__CALL)
        expr_reject_none(arena, call->args[0], 1, "the pattern is None");
}

/* `code` is NULL for a pattern that is not constant. */
typedef Expr *finish_fn(const struct invocation *call, const pcre2_code *code);

static Expr *with_pattern(const struct invocation *given, finish_fn *finish)
{
    struct invocation call = *given;
    inline_flags(&call);
    if (!expr_is_literal(call.args[0], KIND__STRING))
        return finish(&call, NULL);
    struct error error = {0};
    pcre2_code *code = regex_compile(expr_literal_text(call.args[0]), 0, &error);
    if (!code)
        return REFUSE(call.checker, call.at, "the pattern is not valid: %s.", error.message);
    Expr *result = finish(&call, code);
    pcre2_code_free(code);
    return result;
}

static Expr *finish_pattern(const struct invocation *call, const pcre2_code *code)
{
    (void)code;
    return expr_relabel(call->checker->arena, call->args[0], LOGICAL__RE_PATTERN);
}

static Expr *finish_match(const struct invocation *call, const pcre2_code *code)
{
    struct arena *arena = call->checker->arena;
    Type *match = type_logical(arena, LOGICAL__RE_MATCH);
    for (uint32_t group = 0; group < (code ? regex_group_count(code) : 1); group++) {
        const char *name = code ? regex_group_name(code, group) : UNKNOWN_GROUPS;
        type_add_field(arena, match, name ? name : arena_printf(arena, "%u", group),
                       type_new(arena, KIND__STRING));
    }
    return invoke(call, match);
}

static Expr *finish_findall(const struct invocation *call, const pcre2_code *code)
{
    struct arena *arena = call->checker->arena;
    const Type *found = type_new(arena, KIND__STRING);
    if (!code)
        found = type_mixed(arena, found);
    else if (regex_group_count(code) > 2)
        found = type_list(arena, found);
    return invoke(call, type_list(arena, found));
}

static Expr *finish_split(const struct invocation *call, const pcre2_code *code)
{
    (void)code;
    return invoke(call, declared_result(call));
}

static Expr *finish_sub(const struct invocation *call, const pcre2_code *code)
{
    struct error error = {0};
    struct buffer unused = {0};
    if (code && expr_is_literal(call->args[1], KIND__STRING))
        regex_expand(code, expr_literal_text(call->args[1]), STR_EMPTY, NULL, &unused, &error);
    buffer_free(&unused);
    if (error_is_set(&error))
        return REFUSE(call->checker, call->at, "the replacement is not valid: %s.", error.message);
    return invoke(call, declared_result(call));
}

static Expr *compile_pattern(const struct invocation *call)
{
    return with_pattern(call, finish_pattern);
}

static Expr *compile_match(const struct invocation *call)
{
    return with_pattern(call, finish_match);
}

static Expr *compile_findall(const struct invocation *call)
{
    return with_pattern(call, finish_findall);
}

static Expr *compile_split(const struct invocation *call)
{
    return with_pattern(call, finish_split);
}

static Expr *compile_sub(const struct invocation *call)
{
    return with_pattern(call, finish_sub);
}

static bool has_known_groups(struct checker *checker, const char *at, const Expr *match)
{
    if (strcmp(match->type->fields[0]->name, UNKNOWN_GROUPS) != 0)
        return true;
    source_refuse(checker->source, at, "only a constant pattern has groups.");
    return false;
}

Expr *match_group(struct checker *checker, const char *at, Expr *match, const Expr *which)
{
    int64_t index = expr_is_literal(which, KIND__INT) ? which->integer : -1;
    if (expr_is_literal(which, KIND__STRING) && !isdigit(which->text.data[0]))
        index = type_find_field(match->type, expr_literal_text(which).ptr);
    if ((index && !has_known_groups(checker, at, match)) || index < 0 ||
        (size_t)index >= match->type->n_fields)
        return REFUSE(checker, at,
                      "the pattern has no such group. Give its number or its name, as a constant.");
    return expr_field(checker->arena, match, (size_t)index, no_attribute(checker->arena, "group"));
}

static Expr *compile_group(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct arena *arena = checker->arena;
    if (call->count <= 2)
        return match_group(checker, call->at, call->args[0],
                           call->count == 2 ? call->args[1] : expr_int(arena, 0));
    struct binding match = binding_open(checker, call->args[0]);
    for (size_t i = 1; i < call->count; i++)
        call->args[i] = match_group(checker, call->at, match.variable, call->args[i]);
    return binding_close(
        checker, match,
        expr_call(arena, "list", declared_result(call), call->args + 1, call->count - 1));
}

/* groups() and groupdict(). */
static Expr *compile_groups(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct arena *arena = checker->arena;
    bool is_dict = call->function->result == KIND__ROW;
    struct binding match = binding_open(checker, call->args[0]);
    Type *row = type_new(arena, KIND__ROW);
    Expr **groups = NULL;
    size_t count = 0;
    has_known_groups(checker, call->at, match.value);
    for (size_t i = 1; i < match.value->type->n_fields; i++) {
        const Field *field = match.value->type->fields[i];
        if (is_dict && isdigit((uint8_t)field->name[0]))
            continue;
        type_add_field(arena, row, field->name, field->type);
        ARENA_PUSH(arena, groups, count, expr_field(arena, match.variable, i, ""));
    }
    Expr *all = is_dict ? expr_call(arena, "row", row, groups, count)
                        : expr_call(arena, "list", declared_result(call), groups, count);
    Expr *no_match = expr_string(arena, str_of(no_attribute(arena, call->function->name)));
    return binding_close(checker, match,
                         expr_choose(arena, match.variable, all, expr_raise(arena, no_match)));
}

#define MATCHES .optional = 1, .keywords = "pattern string flags", .compile = compile_match

static const struct function functions[] = {
    {"compile",
     {TAKES_PATTERN, TAKES_INT},
     .optional = 1,
     .keywords = "pattern flags",
     .compile = compile_pattern},
    {"escape", {TAKES_STR}, .result = KIND__STRING},
    {"findall",
     {TAKES_PATTERN, TAKES_STR, TAKES_INT},
     .optional = 1,
     .keywords = "pattern string flags",
     .compile = compile_findall},
    {"fullmatch", {TAKES_PATTERN, TAKES_STR, TAKES_INT}, MATCHES},
    {"match", {TAKES_PATTERN, TAKES_STR, TAKES_INT}, MATCHES},
    {"search", {TAKES_PATTERN, TAKES_STR, TAKES_INT}, MATCHES},
    {"split",
     {TAKES_PATTERN, TAKES_STR, TAKES_INT, TAKES_INT},
     KIND__LIST,
     .optional = 2,
     .keywords = "pattern string maxsplit flags",
     .compile = compile_split},
    {"sub",
     {TAKES_PATTERN, TAKES_STR, TAKES_STR, TAKES_INT, TAKES_INT},
     KIND__STRING,
     .optional = 2,
     .keywords = "pattern repl string count flags",
     .compile = compile_sub},
    {0},
};

static const struct function of_pattern[] = {
    {"findall", {TAKES_PATTERN, TAKES_STR}, .keywords = "string", .compile = compile_findall},
    {"fullmatch", {TAKES_PATTERN, TAKES_STR}, .keywords = "string", .compile = compile_match},
    {"match", {TAKES_PATTERN, TAKES_STR}, .keywords = "string", .compile = compile_match},
    {"search", {TAKES_PATTERN, TAKES_STR}, .keywords = "string", .compile = compile_match},
    {"split",
     {TAKES_PATTERN, TAKES_STR, TAKES_INT},
     KIND__LIST,
     .optional = 1,
     .keywords = "string maxsplit",
     .compile = compile_split},
    {"sub",
     {TAKES_PATTERN, TAKES_STR, TAKES_STR, TAKES_INT},
     KIND__STRING,
     .optional = 1,
     .keywords = "repl string count",
     .compile = compile_sub},
    {0},
};

static const struct function of_match[] = {
    {"group",
     {TAKES_VALUE, TAKES_ANY},
     KIND__LIST,
     .optional = 1,
     .variadic = true,
     .compile = compile_group},
    {"groupdict", {TAKES_VALUE}, KIND__ROW, .compile = compile_groups},
    {"groups", {TAKES_VALUE}, KIND__LIST, .compile = compile_groups},
    {0},
};

const struct library re_module = {"re", "re.", .is_module = true, functions, .constants = flags};
const struct library pattern_methods = {"Pattern", "re.", .functions = of_pattern};
const struct library match_methods = {"Match", .functions = of_match};
