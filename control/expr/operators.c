/* Arithmetic, the operators of sequences, and `and`, `or` and `not`. */
#include "control/expr/check.h"

struct operation {
    struct checker *checker;
    const char *at;
    const char *name;
    Expr *left;
    Expr *right;
};

static bool is(const struct operation *operation, const char *name)
{
    return strcmp(operation->name, name) == 0;
}

/* For arithmetic on a mixed value. Its result is mixed too, since each row keeps its own type. */
static const Type *mixed_number(struct arena *arena, const Type *a, const Type *b)
{
    bool whole = type_usual(a)->kind == KIND__INT && type_usual(b)->kind == KIND__INT;
    return type_mixed(arena, type_new(arena, whole ? KIND__INT : KIND__FLOAT));
}

Expr *unary_arithmetic(struct checker *checker, const char *at, const char *name, Expr *operand)
{
    struct arena *arena = checker->arena;
    const char *label = strcmp(name, "abs") == 0 ? "abs()" : name;
    if (operand->type->logical == LOGICAL__TIMEDELTA && !strchr(name, '~')) {
        Expr *us = expr_relabel(arena, operand, LOGICAL__ONLY_ITS_KIND);
        return expr_relabel(arena, unary_arithmetic(checker, at, name, us), LOGICAL__TIMEDELTA);
    }
    operand = expr_as_number(arena, operand);
    if (!may_be_number(operand) || (strchr(name, '~') && expr_kind(operand) == KIND__FLOAT))
        return REFUSE(checker, at, "%s does not apply to %s.", label, python_type(operand->type));
    const Type *type = operand->type;
    if (type->kind == KIND__JSON)
        type = mixed_number(arena, type, type);
    return expr_reject_none(arena, expr_call(arena, name, type, ARGS(operand)), 0,
                            arena_printf(arena, "bad operand type for %s: 'NoneType'", label));
}

/* The sign is not part of a literal, so the least integer arrives as one that is too large. */
static Expr *negate_big(struct arena *arena, const Expr *literal)
{
    const char *digits = arena_printf(arena, "-%.*s", STR_ARGS(expr_literal_text(literal)));
    return strcmp(digits, "-9223372036854775808") == 0
               ? expr_int(arena, INT64_MIN)
               : expr_text(arena, literal->type, str_of(digits));
}

Expr *check_unary(struct checker *checker, const struct syntax *syntax)
{
    struct arena *arena = checker->arena;
    Expr *operand = check(checker, syntax->args[0]);
    if (strcmp(syntax->name, "not") == 0)
        return expr_not(arena, operand);
    if (syntax->name[0] == '-' && syntax->args[0]->kind == SYNTAX_LITERAL) {
        if (expr_kind(operand) == KIND__INT)
            return expr_int(arena, -operand->integer);
        if (expr_kind(operand) == KIND__JSON)
            return negate_big(arena, operand);
    }
    return unary_arithmetic(checker, syntax->at, arena_printf(arena, "unary %s", syntax->name),
                            operand);
}

static Expr *refuse_operands(const struct operation *operation)
{
    bool has_text =
        expr_kind(operation->left) == KIND__STRING || expr_kind(operation->right) == KIND__STRING;
    const char *advice = "";
    if (has_text)
        advice = is(operation, "+") ? " Convert one side, with str(), int() or float()."
                                    : " Convert the text with int() or float().";
    else if (strchr("&|", operation->name[0]))
        advice = " To combine conditions, write 'and' or 'or'.";
    return REFUSE(operation->checker, operation->at, "'%s' does not apply to %s and %s.%s",
                  operation->name, python_type(operation->left->type),
                  python_type(operation->right->type), advice);
}

/* `complaint` is for a None on the right; NULL for the usual one. */
static Expr *apply(const struct operation *operation, const char *kernel, const Type *type,
                   const char *complaint)
{
    struct arena *arena = operation->checker->arena;
    const char *usual = arena_printf(arena, "unsupported operand type(s) for %s: '$0' and '$1'",
                                     is(operation, "**") ? "** or pow()" : operation->name);
    Expr *call = expr_call(arena, kernel, type, ARGS(operation->left, operation->right));
    expr_reject_none(arena, call, 0, usual);
    return expr_reject_none(arena, call, 1, complaint ? complaint : usual);
}

/* `int(text, base) % n` is one step, since the number may be a hash that no integer holds. */
static Expr *remainder_of_text(struct arena *arena, const Expr *parse, Expr *modulus)
{
    Expr *call = expr_call(arena, "int_modulo", type_usual(parse->type),
                           ARGS(parse->args[0], parse->args[1], modulus));
    for (size_t i = 0; i < parse->n_if_none; i++)
        expr_reject_none(arena, call, i, parse->if_none[i]);
    return expr_reject_none(arena, call, 2,
                            "unsupported operand type(s) for %: 'int' and 'NoneType'");
}

static Expr *arithmetic(struct operation operation)
{
    struct arena *arena = operation.checker->arena;
    bool on_bits = strchr("&|^<>", operation.name[0]), is_shift = on_bits && operation.name[1];
    bool on_bools =
        expr_kind(operation.left) == KIND__BOOL && expr_kind(operation.right) == KIND__BOOL;
    bool has_float =
        expr_kind(operation.left) == KIND__FLOAT || expr_kind(operation.right) == KIND__FLOAT;
    if (!may_be_number(operation.left) || !may_be_number(operation.right) || (on_bits && has_float))
        return refuse_operands(&operation);

    Expr *(*convert)(struct arena *, Expr *) = has_float ? expr_as_float : expr_as_number;
    Expr *left = operation.left = convert(arena, operation.left);
    Expr *right = operation.right = convert(arena, operation.right);
    bool has_base =
        (expr_calls(left, "int") || expr_calls(left, "int_of_hash")) && left->n_args == 2;
    if (is(&operation, "%") && has_base && expr_kind(right) == KIND__INT)
        return remainder_of_text(arena, left, right);
    const Type *type = type_new(arena, KIND__INT);
    if (has_float || is(&operation, "/") ||
        (is(&operation, "**") && expr_is_literal(right, KIND__INT) && right->integer < 0))
        type = type_new(arena, KIND__FLOAT);
    else if (expr_kind(left) == KIND__JSON || expr_kind(right) == KIND__JSON)
        type = mixed_number(arena, left->type, right->type);
    Expr *result = apply(&operation, operation.name, type, NULL);
    return on_bools && on_bits && !is_shift ? expr_truth(arena, result) : result;
}

Expr *binary_arithmetic(struct checker *checker, const char *at, const char *name, Expr *left,
                        Expr *right)
{
    return arithmetic((struct operation){checker, at, name, left, right});
}

static Expr *time_arithmetic(struct operation operation)
{
    struct arena *arena = operation.checker->arena;
    const struct time_operator *found =
        find_time_operator(operation.left, operation.name, operation.right);
    if (!found)
        return refuse_operands(&operation);
    if (found->kernel)
        return apply(&operation, found->kernel, type_logical(arena, found->result), NULL);
    operation.left = expr_relabel(arena, operation.left, LOGICAL__ONLY_ITS_KIND);
    operation.right = found->right ? expr_relabel(arena, operation.right, LOGICAL__ONLY_ITS_KIND)
                                   : check_operand(operation.checker, operation.at, operation.right,
                                                   KIND__INT, "the divisor");
    Expr *result = arithmetic(operation);
    return found->result ? expr_relabel(arena, result, found->result) : result;
}

/* A mixed value as a sequence of that kind. */
static Expr *as_sequence(struct arena *arena, Expr *expr, Kind kind)
{
    if (expr_kind(expr) != KIND__JSON)
        return expr;
    return expr_widen(arena, expr,
                      kind == KIND__LIST
                          ? type_list(arena, type_mixed(arena, type_usual(expr->type)->element))
                          : type_new(arena, kind));
}

static Expr *concatenation(struct operation operation, Kind kind)
{
    struct arena *arena = operation.checker->arena;
    if (!may_be(operation.left, kind) || !may_be(operation.right, kind))
        return refuse_operands(&operation);
    operation.left = as_sequence(arena, operation.left, kind);
    operation.right = as_sequence(arena, operation.right, kind);
    const Type *a = operation.left->type, *b = operation.right->type;
    const Type *type =
        kind == KIND__LIST ? type_list(arena, type_common(arena, a->element, b->element)) : a;
    if (operation.left->op == EXPR_OP__LITERAL && operation.right->op == EXPR_OP__LITERAL)
        return expr_concatenate(arena, type, ARGS(operation.left, operation.right));
    return apply(&operation, "concatenate", type,
                 "can only concatenate $0 (not \"NoneType\") to $0");
}

static Expr *repetition(struct operation operation, Kind kind)
{
    struct checker *checker = operation.checker;
    bool count_first =
        expr_kind(operation.right) == kind || type_usual(operation.left->type)->kind != kind;
    Expr **sequence = count_first ? &operation.right : &operation.left;
    Expr **count = count_first ? &operation.left : &operation.right;
    if (!may_be(*count, KIND__INT) && !may_be(*count, KIND__BOOL))
        return refuse_operands(&operation);
    *sequence = as_sequence(checker->arena, *sequence, kind);
    *count = check_operand(checker, operation.at, *count, KIND__INT, "the count");
    const char *complaint = "can't multiply sequence by non-int of type 'NoneType'";
    Expr *repeated = apply(&operation, "repeat", (*sequence)->type, NULL);
    return expr_reject_none(checker->arena, repeated, !count_first, complaint);
}

/* What `+` or `*` works on. A mixed value follows the other operand, or else its usual type. */
static Kind kind_operated_on(const struct operation *operation)
{
    const Type *a = operation->left->type, *b = operation->right->type;
    if (kind_is_sequence(a->kind) || kind_is_sequence(b->kind))
        return kind_is_sequence(a->kind) ? a->kind : b->kind;
    if (a->kind == KIND__FLOAT || b->kind == KIND__FLOAT ||
        (is(operation, "+") && a->kind != b->kind))
        return KIND__FLOAT;
    return kind_is_sequence(type_usual(a)->kind) ? type_usual(a)->kind : type_usual(b)->kind;
}

static Expr *short_circuit(const struct operation *operation)
{
    struct checker *checker = operation->checker;
    struct binding left = binding_open(checker, operation->left);
    Expr *yes = is(operation, "and") ? operation->right : left.variable;
    Expr *no = is(operation, "and") ? left.variable : operation->right;
    return binding_close(checker, left, expr_choose(checker->arena, left.variable, yes, no));
}

Expr *check_binary(struct checker *checker, const struct syntax *syntax)
{
    struct operation operation = {checker, syntax->at, syntax->name,
                                  .left = check(checker, syntax->args[0])};
    if (is(&operation, "%") && expr_kind(operation.left) == KIND__STRING)
        return check_percent(checker, syntax, operation.left);
    operation.right = check(checker, syntax->args[1]);
    if (is(&operation, "and") || is(&operation, "or"))
        return short_circuit(&operation);
    if (expr_kind(operation.left) == KIND__NULL || expr_kind(operation.right) == KIND__NULL)
        return apply(&operation, operation.name, operation.left->type, NULL);
    if (operation.left->type->logical || operation.right->type->logical)
        return time_arithmetic(operation);
    Kind kind = kind_operated_on(&operation);
    if (kind_is_sequence(kind) && is(&operation, "+"))
        return concatenation(operation, kind);
    if (kind_is_sequence(kind) && is(&operation, "*"))
        return repetition(operation, kind);
    return arithmetic(operation);
}
