/* From a syntax tree to a typed Expr: what the parts of the type checker share. */
#pragma once

#include "control/expr/build.h"
#include "control/expr/parser.h"

struct checker {
    struct arena *arena;
    struct source *source;
    const struct script *script;
    const Type *row;
    uint32_t variable_count;
};

/* Refuses the expression, and stands for None. */
#define REFUSE(checker, at, ...)                                                                   \
    (source_refuse((checker)->source, at, __VA_ARGS__), expr_none((checker)->arena))

Expr *check(struct checker *checker, const struct syntax *syntax);

/* The same, where a name that is not a field may be text that lacks its quotes. */
Expr *check_maybe_text(struct checker *checker, const struct syntax *syntax);

/* The arguments from `first` on. */
Expr **check_args(struct checker *checker, const struct syntax *syntax, size_t first);

/* Whether the name is a field or the row, which hide functions and modules. */
bool is_variable(const struct checker *checker, const char *name);

/* A value to use more than once but compute once: use `variable`, then call binding_close(). */
struct binding {
    Expr *value;
    Expr *variable;
};

struct binding binding_open(struct checker *checker, Expr *value);
Expr *binding_close(struct checker *checker, struct binding binding, Expr *body);

/* Python's name for the type, for messages. */
const char *python_type(const Type *type);

/* Whether some row could hold this kind. None is let through, to fail its rows. */
static inline bool may_be(const Expr *expr, Kind kind)
{
    return expr_kind(expr) == kind || expr_kind(expr) == KIND__JSON ||
           expr_kind(expr) == KIND__NULL;
}

static inline bool may_be_number(const Expr *expr)
{
    return may_be(expr, KIND__BOOL) || type_is_number(expr->type);
}

static inline bool kind_is_sequence(Kind kind)
{
    return kind == KIND__STRING || kind == KIND__BYTES || kind == KIND__LIST;
}

/* An operand as a string, bytes or an integer; refused if it never is one. `what` names it. */
Expr *check_operand(struct checker *checker, const char *at, Expr *expr, Kind kind,
                    const char *what);

/* operators.c */
Expr *check_unary(struct checker *checker, const struct syntax *syntax);
Expr *check_binary(struct checker *checker, const struct syntax *syntax);

/* `name` is "unary -", "abs" and so on. */
Expr *unary_arithmetic(struct checker *checker, const char *at, const char *name, Expr *operand);

/* comparisons.c */
Expr *check_comparison(struct checker *checker, const struct syntax *syntax);

/* `<`, `<=`, `>` or `>=`. */
Expr *order_of(struct checker *checker, const char *at, const char *name, Expr *left, Expr *right);

/* containers.c */
Expr *check_list(struct checker *checker, const struct syntax *syntax);
Expr *check_dict(struct checker *checker, const struct syntax *syntax);
Expr *check_attribute(struct checker *checker, const struct syntax *syntax);
Expr *check_subscript(struct checker *checker, const struct syntax *syntax);
Expr *check_slice(struct checker *checker, const struct syntax *syntax);

/* calls.c */
Expr *check_call(struct checker *checker, const struct syntax *syntax);
void check_imports(struct checker *checker);

/* What a name or an attribute stands for in a module, such as math.pi; NULL if it is in none. */
Expr *check_module_constant(struct checker *checker, const struct syntax *syntax);
