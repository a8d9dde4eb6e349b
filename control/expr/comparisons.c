/* Comparisons, `is` and `in`, and chains of them. */
#include "control/expr/check.h"

static bool may_order(const Expr *a, const Expr *b)
{
    if (expr_kind(a) == KIND__NULL || expr_kind(b) == KIND__NULL ||
        (may_be_number(a) && may_be_number(b)))
        return true;
    Logical logical = a->type->logical;
    if (logical)
        return logical == b->type->logical && logical <= LOGICAL__IP_NETWORK &&
               logical != LOGICAL__TIMEZONE;
    return (kind_is_sequence(expr_kind(a)) && may_be(b, expr_kind(a))) ||
           (kind_is_sequence(expr_kind(b)) && may_be(a, expr_kind(b)));
}

/* Beside a float column, a small literal is quicker as a float, and means the same. */
static Expr *suited_to(struct arena *arena, Expr *expr, const Expr *other)
{
    bool is_small = expr_is_literal(expr, KIND__INT) && expr->integer == (int32_t)expr->integer;
    return is_small && expr_kind(other) == KIND__FLOAT ? expr_as_float(arena, expr) : expr;
}

static Expr *comparison(struct arena *arena, const char *name, Expr *left, Expr *right)
{
    return expr_call(arena, name, type_new(arena, KIND__BOOL),
                     ARGS(suited_to(arena, left, right), suited_to(arena, right, left)));
}

Expr *order_of(struct checker *checker, const char *at, const char *name, Expr *left, Expr *right)
{
    struct arena *arena = checker->arena;
    if (!may_order(left, right))
        return REFUSE(checker, at, "'%s' cannot compare %s with %s.%s", name,
                      python_type(left->type), python_type(right->type),
                      (may_be_number(left) || may_be_number(right)) && !left->type->logical &&
                              !right->type->logical
                          ? " Convert one side, with int(), float() or str()."
                          : "");
    const char *complaint =
        arena_printf(arena, "'%s' not supported between instances of '$0' and '$1'", name);
    Expr *call = expr_reject_none(arena, comparison(arena, name, left, right), 0, complaint);
    return expr_reject_none(arena, call, 1, complaint);
}

static Expr *identity(struct checker *checker, const char *at, Expr *left, Expr *right)
{
    struct arena *arena = checker->arena;
    if (expr_is_literal(right, KIND__NULL) || expr_is_literal(left, KIND__NULL))
        return expr_is_none(arena, expr_is_literal(right, KIND__NULL) ? left : right);
    if (!expr_is_literal(right, KIND__BOOL))
        return REFUSE(checker, at,
                      "'is' only tests for None, True and False. To compare, write '=='.");
    if (expr_kind(left) == KIND__BOOL)
        return comparison(arena, "==", left, right);
    /* 1 equals True without being it; their spellings tell them apart. */
    const Type *string = type_new(arena, KIND__STRING);
    return comparison(arena, "==", expr_call(arena, "repr", string, ARGS(left)),
                      expr_call(arena, "repr", string, ARGS(right)));
}

static Expr *in_network(struct checker *checker, const char *at, Expr *address, Expr *network)
{
    struct arena *arena = checker->arena;
    if (address->type->logical != LOGICAL__IP_ADDRESS && expr_kind(address) != KIND__NULL)
        return REFUSE(checker, at,
                      "a network holds addresses, not %s. Convert it with ipaddress.ip_address().",
                      python_type(address->type));
    Expr *test = expr_call(arena, "ip.in", type_new(arena, KIND__BOOL), ARGS(address, network));
    expr_reject_none(arena, test, 0, "the address is None");
    return expr_reject_none(arena, test, 1, "argument of type 'NoneType' is not iterable");
}

static Expr *membership(struct checker *checker, const char *at, Expr *needle, Expr *within)
{
    Kind kind = expr_kind(within);
    if (within->type->logical == LOGICAL__IP_NETWORK)
        return in_network(checker, at, needle, within);
    if (kind == KIND__STRING || kind == KIND__BYTES)
        needle = check_operand(checker, at, needle, kind, "the left side of 'in'");
    else if (kind == KIND__BOOL || kind == KIND_LOGICAL || type_is_number(within->type))
        return REFUSE(checker, at,
                      "'in' needs a list, a dict or text on its right, not %s. A list of "
                      "one is written [x].",
                      python_type(within->type));
    return expr_call(checker->arena, "in", type_new(checker->arena, KIND__BOOL),
                     ARGS(needle, within));
}

/* Nothing keeps this list, so its integers need not become floats to share it with them. */
static Expr *check_candidates(struct checker *checker, const struct syntax *syntax)
{
    Expr *list = check_list(checker, syntax);
    for (size_t i = 0; i < list->n_args; i++)
        if (expr_is_literal(list->args[i], KIND__INT) && list->type->element->kind == KIND__FLOAT)
            list->type = type_list(checker->arena, type_mixed(checker->arena, NULL));
    return list;
}

static Expr *relate(struct checker *checker, const struct syntax *link, Expr *left, Expr *right)
{
    const char *name = link->name;
    if (name[0] == '<' || name[0] == '>')
        return order_of(checker, link->at, name, left, right);
    if (name[1] == '=')
        return comparison(checker->arena, name, left, right);
    Expr *test = strstr(name, "is") ? identity(checker, link->at, left, right)
                                    : membership(checker, link->at, left, right);
    return strstr(name, "not") ? expr_not(checker->arena, test) : test;
}

/* `a < b < c` is `a < b and b < c`, with b computed once. */
static Expr *check_links(struct checker *checker, Expr *left, struct syntax *const *links,
                         size_t count)
{
    const struct syntax *operand = links[0]->args[0];
    bool is_listed = strstr(links[0]->name, "in") &&
                     (operand->kind == SYNTAX_LIST || operand->kind == SYNTAX_SET);
    Expr *right = is_listed                         ? check_candidates(checker, operand)
                  : expr_kind(left) == KIND__STRING ? check_maybe_text(checker, operand)
                                                    : check(checker, operand);
    if (count == 1)
        return relate(checker, links[0], left, right);
    struct binding middle = binding_open(checker, right);
    Expr *first = relate(checker, links[0], left, middle.variable);
    Expr *rest = check_links(checker, middle.variable, links + 1, count - 1);
    return binding_close(
        checker, middle,
        expr_choose(checker->arena, first, rest, expr_bool(checker->arena, false)));
}

Expr *check_comparison(struct checker *checker, const struct syntax *syntax)
{
    return check_links(checker, check(checker, syntax->args[0]), syntax->args + 1,
                       syntax->count - 1);
}
