/* Making the nodes of an Expr. A node never changes once another holds it, so trees share them. */
#pragma once

#include "control/expr/compile.h"

/* The last two arguments of expr_call() and its like. */
#define ARGS(...) (Expr *[]){__VA_ARGS__}, LENGTH_OF(((Expr *[]){__VA_ARGS__}))

static inline Kind expr_kind(const Expr *expr)
{
    return type_apparent_kind(expr->type);
}

static inline struct str expr_literal_text(const Expr *literal)
{
    return (struct str){(const char *)literal->text.data, literal->text.len};
}

static inline bool expr_is_literal(const Expr *expr, Kind kind)
{
    return expr->op == EXPR_OP__LITERAL && expr_kind(expr) == kind;
}

bool expr_calls(const Expr *expr, const char *kernel);

/* JSON whose values are mostly `usual`, which may be NULL. */
const Type *type_mixed(struct arena *arena, const Type *usual);

/* The type that most of its values have: itself, unless it is JSON and knows better. */
const Type *type_usual(const Type *type);

/* As type_unify(), but what does not unify is mixed. */
const Type *type_common(struct arena *arena, const Type *a, const Type *b);

/* A list that holds values of both as they are: an integer beside a float stays one. */
const Type *type_pair(struct arena *arena, const Type *a, const Type *b);

Expr *expr_new(struct arena *arena, ExprOp op, const Type *type, Expr *const *args, size_t count);
Expr *expr_variable(struct arena *arena, const Type *type, uint32_t index);
Expr *expr_none(struct arena *arena);
Expr *expr_bool(struct arena *arena, bool value);
Expr *expr_int(struct arena *arena, int64_t value);
Expr *expr_float(struct arena *arena, double value);
Expr *expr_text(struct arena *arena, const Type *type, struct str text);

Expr *expr_string(struct arena *arena, struct str text);

/* A call to a kernel that takes None in any argument. */
Expr *expr_call(struct arena *arena, const char *kernel, const Type *type, Expr *const *args,
                size_t count);

/*
 * Makes a new call fail the rows whose argument `index` is None. If the argument is always None,
 * so is the call from here on, and its kernel never runs. Returns the call.
 */
Expr *expr_reject_none(struct arena *arena, Expr *call, size_t index, const char *message);

/* `yes if condition else no`, for a condition of any type. */
Expr *expr_choose(struct arena *arena, Expr *condition, Expr *yes, Expr *no);
Expr *expr_not(struct arena *arena, Expr *expr);

/* Of two BOOLs, either of which may be NULL for true. */
Expr *expr_and(struct arena *arena, Expr *first, Expr *second);
Expr *expr_is_none(struct arena *arena, Expr *expr);

/* A boolean as 0 or 1; anything else as it is. */
Expr *expr_as_number(struct arena *arena, Expr *expr);

/* Any number as the nearest float. */
Expr *expr_as_float(struct arena *arena, Expr *expr);

/* Python's str(). */
Expr *expr_str(struct arena *arena, Expr *expr);

/* Sequences of one kind, joined. Literal texts give a literal. */
Expr *expr_concatenate(struct arena *arena, const Type *type, Expr *const *parts, size_t count);

/* A row's field. `if_none` is as for expr_reject_none(). */
Expr *expr_field(struct arena *arena, Expr *row, size_t index, const char *if_none);

/* The same scalars as another logical type, or as none. */
Expr *expr_relabel(struct arena *arena, Expr *expr, Logical logical);

/* True for a sequence of so many items. Anything else fails the row. */
Expr *expr_unpacks(struct arena *arena, Expr *sequence, size_t count);

/* Fails the rows that reach it. */
Expr *expr_raise(struct arena *arena, Expr *message);
