/* From the text of a Python expression to a typed Expr. Everything is allocated in the arena. */
#pragma once

#include "dataplane/base/error.h"
#include "dataplane/data/type.h"
#include "include/expr.pb-c.h"

enum expr_form {
    EXPR_EXPRESSION, /* the row's fields are variables */
    EXPR_CALLABLE,   /* a lambda, a def or the name of a function, which takes the row */
};

/* The message names the mistake, the likely fix, and the place in `text`. */
Expr *expr_compile(struct arena *arena, const Type *row, const char *text, enum expr_form form,
                   struct error *error);

Expr *expr_column(struct arena *arena, const Type *row, size_t index);
Expr *expr_whole_row(struct arena *arena, const Type *row);

/* The row's event time, as INT microseconds. */
Expr *expr_row_time(struct arena *arena);

/* A row of this type, with a value for each of its fields. */
Expr *expr_row(struct arena *arena, const Type *type, Expr *const *values);

/* Python's bool(): never null. */
Expr *expr_truth(struct arena *arena, Expr *expr);

/* A JSON value as its usual type, failing the rows that have another. Other types stay. */
Expr *expr_concrete(struct arena *arena, Expr *expr);

/* As a sink would write it: with no logical type, at any depth. */
Expr *expr_as_written(struct arena *arena, Expr *expr);

/*
 * A concrete value whose vector is in the value's own order, for which a datetime that has a zone
 * is moved to UTC. NULL if it has no such form.
 */
Expr *expr_sortable(struct arena *arena, Expr *expr);

/* Widens to a type that type_unify() gave. */
Expr *expr_widen(struct arena *arena, Expr *expr, const Type *type);

/*
 * Seconds since 1970, a datetime or ISO 8601 text, as INT microseconds that are never null and lie
 * between TIMESTAMP_FIRST and TIMESTAMP_LAST. Any other value fails its row.
 */
Expr *expr_event_time(struct arena *arena, Expr *expr, struct error *error);
