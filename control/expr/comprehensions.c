/* Going through a list: comprehensions, the unpacking of their items, map() and filter(). */
#include "control/expr/functions.h"

static const Type *iterated_type(struct arena *arena, const Type *whole)
{
    switch (type_apparent_kind(whole)) {
    case KIND__LIST:
        return whole->element;
    case KIND__STRING:
    case KIND__ROW:
        return type_new(arena, KIND__STRING);
    case KIND__BYTES:
        return type_new(arena, KIND__INT);
    case KIND__MAP:
        return whole->element->fields[0]->type;
    case KIND__JSON:
        return type_mixed(arena, whole->element ? iterated_type(arena, whole->element) : NULL);
    case KIND__NULL:
        return whole;
    default:
        return NULL;
    }
}

Expr *check_iterable(struct checker *checker, const char *at, Expr *whole)
{
    struct arena *arena = checker->arena;
    const Type *item = iterated_type(arena, whole->type);
    if (!item)
        return REFUSE(checker, at, "expected a list, text or a dict, not %s.",
                      python_type(whole->type));
    if (whole->op == EXPR_OP__EACH)
        return whole;
    return expr_reject_none(arena, expr_call(arena, "iterate", type_list(arena, item), ARGS(whole)),
                            0, "'NoneType' object is not iterable");
}

Expr *check_distinct(struct checker *checker, const struct syntax *whole)
{
    Expr *list = check_iterable(checker, whole->at, check(checker, whole));
    return expr_kind(list) == KIND__NULL
               ? list
               : expr_call(checker->arena, "distinct", list->type, ARGS(list));
}

/* One part of the tuples in a list. A list has one type for all its items, but its maker knows. */
static const Type *tuple_part_type(struct arena *arena, const Expr *list, size_t part)
{
    /* sorted() keeps the list that it is given in a variable. */
    bool is_sorted = list->op == EXPR_OP__LET && expr_calls(list->args[1], "sorted") &&
                     list->args[1]->args[0]->op == EXPR_OP__VARIABLE &&
                     list->args[1]->args[0]->index == list->index;
    if (is_sorted || expr_calls(list, "iterate"))
        return tuple_part_type(arena, list->args[0], part);
    if (expr_calls(list, "items") && part < 2)
        return part ? member_type(arena, list->args[0]->type, NULL)
                    : key_type(arena, list->args[0]->type);
    if (expr_calls(list, "enumerate") && part < 2)
        return part ? list->args[0]->type->element : type_new(arena, KIND__INT);
    if (expr_calls(list, "zip") && part < list->n_args)
        return list->args[part]->type->element;
    return NULL;
}

/* Gives the target's names their parts of a cheap value. `list` is where it is from, or NULL. */
static Expr *unpack(struct checker *checker, const struct syntax *target, Expr *value,
                    const Expr *list)
{
    struct arena *arena = checker->arena;
    if (target->kind == SYNTAX_NAME) {
        local_define(checker, target->name, value);
        return NULL;
    }
    if (target->kind != SYNTAX_LIST)
        return REFUSE(checker, target->at, "only a name can be given a value.");
    Expr *fits = expr_unpacks(arena, value, target->count);
    for (size_t i = 0; i < target->count; i++) {
        Expr *part = item_of(checker, target->at, target->at, value, expr_int(arena, (int64_t)i));
        const Type *exact = list ? tuple_part_type(arena, list, i) : NULL;
        Expr *inner =
            unpack(checker, target->args[i], exact ? expr_widen(arena, part, exact) : part, NULL);
        fits = expr_and(arena, fits, inner);
    }
    return fits;
}

Expr *check_target(struct checker *checker, const struct syntax *target, Expr *value)
{
    return unpack(checker, target, value, NULL);
}

Expr *each_item(struct checker *checker, const Expr *list)
{
    const Type *item = expr_kind(list) == KIND__LIST ? list->type->element : list->type;
    return expr_variable(checker->arena, item, checker->variable_count++);
}

Expr *each_close(struct checker *checker, Expr *list, const Expr *item, Expr *condition, Expr *body)
{
    struct arena *arena = checker->arena;
    if (expr_kind(list) == KIND__NULL)
        return list;
    Expr *each = expr_new(arena, EXPR_OP__EACH, type_list(arena, body->type),
                          ARGS(list, condition ? condition : expr_bool(arena, true), body));
    each->index = item->index;
    return each;
}

/* A `for`, the `if`s that follow it, and all that lies within them. */
static Expr *check_clauses(struct checker *checker, const struct syntax *syntax, size_t first)
{
    struct arena *arena = checker->arena;
    const struct syntax *clause = syntax->args[first];
    Expr *list = check_iterable(checker, clause->args[1]->at, check(checker, clause->args[1]));
    Expr *item = each_item(checker, list);
    const struct local *outer = checker->locals;
    Expr *condition = unpack(checker, clause->args[0], item, list);
    for (size_t i = 2; i < clause->count; i++)
        condition = expr_and(arena, condition, expr_truth(arena, check(checker, clause->args[i])));
    bool is_last = first + 1 == syntax->count;
    Expr *body =
        is_last ? check(checker, syntax->args[0]) : check_clauses(checker, syntax, first + 1);
    checker->locals = outer;

    Expr *each = each_close(checker, list, item, condition, body);
    if (!is_last && each->op == EXPR_OP__EACH && body->op == EXPR_OP__EACH) {
        each->flattens = true;
        each->type = body->type;
    }
    return each;
}

Expr *check_comprehension(struct checker *checker, const struct syntax *syntax)
{
    return check_clauses(checker, syntax, 1);
}

Expr *compile_map(const struct invocation *call)
{
    struct checker *checker = call->checker;
    Expr *list = call->args[1], *item = each_item(checker, list);
    return each_close(checker, list, item, NULL,
                      check_applied(checker, call->syntax->args[1], item));
}

Expr *compile_filter(const struct invocation *call)
{
    struct checker *checker = call->checker;
    const struct syntax *function = call->syntax->args[1];
    Expr *list = call->args[1], *item = each_item(checker, list);
    bool is_none = function->kind == SYNTAX_LITERAL && expr_kind(function->literal) == KIND__NULL;
    Expr *test = is_none ? item : check_applied(checker, function, item);
    return each_close(checker, list, item, expr_truth(checker->arena, test), item);
}

Expr *each_until(struct arena *arena, Expr *each, bool truth)
{
    Expr *condition = each->args[1], *body = each->args[2];
    if (each->flattens) {
        body = each_until(arena, body, truth);
    } else {
        Expr *test = truth ? expr_truth(arena, body) : expr_not(arena, body);
        condition = expr_and(arena, condition, test);
        body = expr_bool(arena, truth);
    }
    Expr *copy = expr_new(arena, EXPR_OP__EACH, type_list(arena, type_new(arena, KIND__BOOL)),
                          ARGS(each->args[0], condition, body));
    copy->index = each->index;
    copy->flattens = each->flattens;
    copy->first_only = true;
    return copy;
}
