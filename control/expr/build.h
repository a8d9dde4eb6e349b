/* Making the nodes of an Expr. A node never changes once another holds it, so trees share them. */
#pragma once

#include "control/expr/compile.h"

/* The last two arguments of expr_call() and its like. */
#define ARGS(...) (Expr *[]){__VA_ARGS__}, LENGTH_OF(((Expr *[]){__VA_ARGS__}))

static inline Kind expr_kind(const Expr *expr)
{
    return expr->type->kind;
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

Expr *expr_new(struct arena *arena, ExprOp op, const Type *type, Expr *const *args, size_t count);
Expr *expr_variable(struct arena *arena, const Type *type, uint32_t index);
Expr *expr_none(struct arena *arena);
Expr *expr_bool(struct arena *arena, bool value);
Expr *expr_int(struct arena *arena, int64_t value);
Expr *expr_float(struct arena *arena, double value);
Expr *expr_text(struct arena *arena, const Type *type, struct str text);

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
Expr *expr_is_none(struct arena *arena, Expr *expr);

/* A boolean as 0 or 1; anything else as it is. */
Expr *expr_as_number(struct arena *arena, Expr *expr);

/* Any number as the nearest float. */
Expr *expr_as_float(struct arena *arena, Expr *expr);
