#include "control/expr/build.h"

/* Longer constants are left to the dataplane, which has limits for them. */
#define MOST_JOINED_BYTES 65536

bool expr_calls(const Expr *expr, const char *kernel)
{
    return expr->op == EXPR_OP__CALL && strcmp(expr->kernel, kernel) == 0;
}

const Type *type_mixed(struct arena *arena, const Type *usual)
{
    Type *mixed = type_new(arena, KIND__JSON);
    usual = usual ? type_usual(usual) : NULL;
    if (usual && usual->kind != KIND__JSON && usual->kind != KIND__NULL && !usual->logical)
        mixed->element = (Type *)usual;
    return mixed;
}

const Type *type_usual(const Type *type)
{
    return type->kind == KIND__JSON && type->element ? type->element : type;
}

const Type *type_common(struct arena *arena, const Type *a, const Type *b)
{
    const Type *unified = type_unify(arena, a, b);
    if (unified && unified->kind != KIND__JSON)
        return unified;
    return type_mixed(arena, type_unify(arena, type_usual(a), type_usual(b)));
}

const Type *type_pair(struct arena *arena, const Type *a, const Type *b)
{
    return type_list(arena, type_equal(a, b) ? a : type_mixed(arena, NULL));
}

Expr *expr_new(struct arena *arena, ExprOp op, const Type *type, Expr *const *args, size_t count)
{
    Expr *expr = ARENA_NEW(arena, Expr);
    expr__init(expr);
    expr->op = op;
    expr->type = (Type *)type;
    expr->args = arena_copy(arena, args, count * sizeof(Expr *));
    expr->n_args = count;
    return expr;
}

Expr *expr_column(struct arena *arena, const Type *row, size_t index)
{
    Expr *column = expr_new(arena, EXPR_OP__COLUMN, row->fields[index]->type, NULL, 0);
    column->index = (uint32_t)index;
    return column;
}

Expr *expr_whole_row(struct arena *arena, const Type *row)
{
    return expr_new(arena, EXPR_OP__WHOLE_ROW, row, NULL, 0);
}

Expr *expr_row_time(struct arena *arena)
{
    return expr_new(arena, EXPR_OP__ROW_TIME, type_new(arena, KIND__INT), NULL, 0);
}

Expr *expr_row(struct arena *arena, const Type *type, Expr *const *values)
{
    return expr_call(arena, "row", type, values, type->n_fields);
}

Expr *expr_variable(struct arena *arena, const Type *type, uint32_t index)
{
    Expr *variable = expr_new(arena, EXPR_OP__VARIABLE, type, NULL, 0);
    variable->index = index;
    return variable;
}

static Expr *literal(struct arena *arena, const Type *type, Expr__LiteralCase literal_case)
{
    Expr *expr = expr_new(arena, EXPR_OP__LITERAL, type, NULL, 0);
    expr->literal_case = literal_case;
    return expr;
}

Expr *expr_none(struct arena *arena)
{
    return literal(arena, type_new(arena, KIND__NULL), EXPR__LITERAL__NOT_SET);
}

Expr *expr_bool(struct arena *arena, bool value)
{
    Expr *expr = literal(arena, type_new(arena, KIND__BOOL), EXPR__LITERAL_INTEGER);
    expr->integer = value;
    return expr;
}

Expr *expr_int(struct arena *arena, int64_t value)
{
    Expr *expr = literal(arena, type_new(arena, KIND__INT), EXPR__LITERAL_INTEGER);
    expr->integer = value;
    return expr;
}

Expr *expr_float(struct arena *arena, double value)
{
    Expr *expr = literal(arena, type_new(arena, KIND__FLOAT), EXPR__LITERAL_REAL);
    expr->real = value;
    return expr;
}

Expr *expr_text(struct arena *arena, const Type *type, struct str text)
{
    Expr *expr = literal(arena, type, EXPR__LITERAL_TEXT);
    expr->text = (ProtobufCBinaryData){text.len, (uint8_t *)arena_string(arena, text)};
    return expr;
}

Expr *expr_string(struct arena *arena, struct str text)
{
    return expr_text(arena, type_new(arena, KIND__STRING), text);
}

Expr *expr_call(struct arena *arena, const char *kernel, const Type *type, Expr *const *args,
                size_t count)
{
    Expr *call = expr_new(arena, EXPR_OP__CALL, type, args, count);
    call->kernel = (char *)kernel;
    return call;
}

Expr *expr_reject_none(struct arena *arena, Expr *call, size_t index, const char *message)
{
    while (call->n_if_none <= index)
        ARENA_PUSH(arena, call->if_none, call->n_if_none, "");
    call->if_none[index] = (char *)message;
    if (expr_kind(call->args[index]) == KIND__NULL) {
        call->kernel = "none";
        call->type = call->args[index]->type;
    }
    return call;
}

Expr *expr_widen(struct arena *arena, Expr *expr, const Type *type)
{
    if (type_equal(expr->type, type))
        return expr;
    return expr_call(arena, "convert", type, ARGS(expr));
}

Expr *expr_concrete(struct arena *arena, Expr *expr)
{
    return expr_widen(arena, expr, type_usual(expr->type));
}

static Type *written_type(struct arena *arena, const Type *type)
{
    Type *written = arena_copy(arena, type, sizeof *type);
    written->logical = LOGICAL__ONLY_ITS_KIND;
    written->element = type->element ? written_type(arena, type->element) : NULL;
    written->fields = NULL;
    written->n_fields = 0;
    for (size_t i = 0; i < type->n_fields; i++) {
        const Field *field = type->fields[i];
        type_add_field(arena, written, field->name, written_type(arena, field->type))->overflow =
            field->overflow;
    }
    return written;
}

Expr *expr_as_written(struct arena *arena, Expr *expr)
{
    if (expr->type->logical && expr->type->kind != KIND__ROW)
        return expr_relabel(arena, expr, LOGICAL__ONLY_ITS_KIND);
    return expr_widen(arena, expr, written_type(arena, expr->type));
}

Expr *expr_sortable(struct arena *arena, Expr *expr)
{
    Logical logical = expr->type->logical;
    if (logical == LOGICAL__DATETIME)
        return expr_call(arena, "moment.sortable", expr->type, ARGS(expr));
    /* As text, 10.0.0.1 would come before 9.0.0.1. */
    bool is_address = logical == LOGICAL__IP_ADDRESS || logical == LOGICAL__IP_NETWORK;
    return expr->type->kind <= KIND__BYTES && !is_address ? expr : NULL;
}

static Expr *condition_of(struct arena *arena, Expr *expr);

static bool is_truth_of(const Expr *expr, const Expr *let)
{
    return expr_calls(expr, "bool") && expr->args[0]->op == EXPR_OP__VARIABLE &&
           expr->args[0]->index == let->index;
}

static bool uses_variable(const Expr *expr, uint32_t index)
{
    for (size_t i = 0; i < expr->n_args; i++)
        if (uses_variable(expr->args[i], index))
            return true;
    return expr->op == EXPR_OP__VARIABLE && expr->index == index;
}

/* In a condition, `a and b` and `a or b` need only keep the truth of `a`. */
static void bind_only_truth(struct arena *arena, Expr *let)
{
    Expr *choice = let->args[1];
    if (choice->op != EXPR_OP__CHOOSE || !is_truth_of(choice->args[0], let))
        return;
    for (size_t i = 1; i < choice->n_args; i++)
        if (!is_truth_of(choice->args[i], let) && uses_variable(choice->args[i], let->index))
            return;
    let->args[0] = condition_of(arena, let->args[0]);
    let->args[1] = expr_new(arena, EXPR_OP__CHOOSE, let->type, choice->args, choice->n_args);
    for (size_t i = 0; i < choice->n_args; i++)
        if (is_truth_of(choice->args[i], let))
            let->args[1]->args[i] = expr_variable(arena, let->type, let->index);
}

/* The truth of a value as a BOOL, in which None is false but still null. */
static Expr *condition_of(struct arena *arena, Expr *expr)
{
    const Type *type = type_new(arena, KIND__BOOL);
    if (expr_kind(expr) == KIND__BOOL)
        return expr;
    /* In `name and count`, only the truth of each matters, so the two need no common type. */
    if (expr_calls(expr, "convert") && expr_kind(expr->args[0]) != KIND__JSON)
        return condition_of(arena, expr->args[0]);
    if (expr->op != EXPR_OP__CHOOSE && expr->op != EXPR_OP__LET)
        return expr_call(arena, "bool", type, ARGS(expr));
    Expr *copy = expr_new(arena, expr->op, type, expr->args, expr->n_args);
    copy->index = expr->index;
    for (size_t i = 1; i < expr->n_args; i++)
        copy->args[i] = condition_of(arena, expr->args[i]);
    if (expr->op == EXPR_OP__LET)
        bind_only_truth(arena, copy);
    return copy;
}

Expr *expr_truth(struct arena *arena, Expr *expr)
{
    Expr *condition = condition_of(arena, expr);
    return expr_calls(condition, "bool")
               ? condition
               : expr_call(arena, "bool", condition->type, ARGS(condition));
}

Expr *expr_choose(struct arena *arena, Expr *condition, Expr *yes, Expr *no)
{
    const Type *type = type_common(arena, yes->type, no->type);
    return expr_new(arena, EXPR_OP__CHOOSE, type,
                    ARGS(condition_of(arena, condition), expr_widen(arena, yes, type),
                         expr_widen(arena, no, type)));
}

Expr *expr_not(struct arena *arena, Expr *expr)
{
    Expr *condition = condition_of(arena, expr);
    return expr_call(arena, "not", condition->type, ARGS(condition));
}

Expr *expr_and(struct arena *arena, Expr *first, Expr *second)
{
    if (!first || !second)
        return first ? first : second;
    return expr_choose(arena, first, second, expr_bool(arena, false));
}

Expr *expr_is_none(struct arena *arena, Expr *expr)
{
    return expr_call(arena, "is_none", type_new(arena, KIND__BOOL), ARGS(expr));
}

Expr *expr_as_number(struct arena *arena, Expr *expr)
{
    if (expr_kind(expr) != KIND__BOOL)
        return expr;
    return expr_call(arena, "bool_to_int", type_new(arena, KIND__INT), ARGS(expr));
}

Expr *expr_as_float(struct arena *arena, Expr *expr)
{
    expr = expr_as_number(arena, expr);
    if (expr_kind(expr) != KIND__INT && expr_kind(expr) != KIND__JSON)
        return expr;
    return expr_call(arena, expr_kind(expr) == KIND__INT ? "int_to_float" : "number_to_float",
                     type_new(arena, KIND__FLOAT), ARGS(expr));
}

Expr *expr_str(struct arena *arena, Expr *expr)
{
    if (expr_is_literal(expr, KIND__STRING))
        return expr;
    return expr_call(arena, "str", type_new(arena, KIND__STRING), ARGS(expr));
}

Expr *expr_concatenate(struct arena *arena, const Type *type, Expr *const *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) {
        size += parts[i]->op == EXPR_OP__LITERAL ? parts[i]->text.len : 0;
        if (!expr_is_literal(parts[i], type->kind) || size > MOST_JOINED_BYTES)
            return expr_call(arena, "concatenate", type, parts, count);
    }
    char *text = arena_alloc(arena, size), *end = text;
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, parts[i]->text.data, parts[i]->text.len);
    return expr_text(arena, type, str_between(text, end));
}

Expr *expr_field(struct arena *arena, Expr *row, size_t index, const char *if_none)
{
    if (row->op == EXPR_OP__WHOLE_ROW)
        return expr_column(arena, row->type, index);
    Expr *field = expr_call(arena, "field", row->type->fields[index]->type, ARGS(row));
    field->index = (uint32_t)index;
    return expr_reject_none(arena, field, 0, if_none);
}

Expr *expr_relabel(struct arena *arena, Expr *expr, Logical logical)
{
    Type *type = type_new(arena, expr->type->kind);
    type->logical = logical;
    if (expr->op != EXPR_OP__LITERAL)
        return expr_call(arena, "relabel", type, ARGS(expr));
    Expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->type = type;
    return copy;
}

Expr *expr_unpacks(struct arena *arena, Expr *sequence, size_t count)
{
    return expr_call(arena, "unpacks", type_new(arena, KIND__BOOL),
                     ARGS(sequence, expr_int(arena, (int64_t)count)));
}

Expr *expr_raise(struct arena *arena, Expr *message)
{
    return expr_call(arena, "raise", type_new(arena, KIND__NULL), ARGS(message));
}
