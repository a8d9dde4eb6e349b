/* From a syntax tree to a typed Expr: what the parts of the type checker share. */
#pragma once

#include "control/expr/build.h"
#include "control/expr/parser.h"

/* A name that a def, a lambda or a comprehension has given a value. */
struct local {
    const char *name;
    Expr *value;    /* cheap enough to repeat */
    Expr *assigned; /* for which rows, if only some branches did so; otherwise NULL */
    const struct local *outer;
};

struct checker {
    struct arena *arena;
    struct source *source;
    const struct script *script;
    const Type *row;
    uint32_t variable_count;
    const struct local *locals; /* the newest first */
};

/* Refuses the expression, and stands for None. */
#define REFUSE(checker, at, ...)                                                                   \
    (source_refuse((checker)->source, at, __VA_ARGS__), expr_none((checker)->arena))

Expr *check(struct checker *checker, const struct syntax *syntax);

/* The same, where a name that is not a field may be text that lacks its quotes. */
Expr *check_maybe_text(struct checker *checker, const struct syntax *syntax);

/* The arguments from `first` on. */
Expr **check_args(struct checker *checker, const struct syntax *syntax, size_t first);

struct local *local_define(struct checker *checker, const char *name, Expr *value);
const struct local *local_find(const struct local *locals, const char *name);

/* Whether the name is a field or a local, which hide functions and modules. */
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

/* Of two numbers. */
Expr *binary_arithmetic(struct checker *checker, const char *at, const char *name, Expr *left,
                        Expr *right);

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

/* `owner[key]`. */
Expr *item_of(struct checker *checker, const char *at, const char *key_at, Expr *owner, Expr *key);

/* The type of a dict's keys, and that of its values; if `name` is not NULL, of that one. */
const Type *key_type(struct arena *arena, const Type *dict);
const Type *member_type(struct arena *arena, const Type *dict, const char *name);

/* comprehensions.c */
Expr *check_comprehension(struct checker *checker, const struct syntax *syntax);

/* What a `for` would go through, as a list. */
Expr *check_iterable(struct checker *checker, const char *at, Expr *whole);

/* The items that set() would keep, as a list in the order of their first appearance. */
Expr *check_distinct(struct checker *checker, const struct syntax *whole);

/* Defines the target's names. Returns NULL, or a BOOL that fails the rows that do not unpack. */
Expr *check_target(struct checker *checker, const struct syntax *target, Expr *value);

/* A variable for each item of a list, and the EACH that uses it. `condition` may be NULL. */
Expr *each_item(struct checker *checker, const Expr *list);
Expr *each_close(struct checker *checker, Expr *list, const Expr *item, Expr *condition,
                 Expr *body);

/* From an EACH, a list that is empty unless some result has this truth. It stops at the first. */
Expr *each_until(struct arena *arena, Expr *each, bool truth);

/* statements.c */
Expr *check_block(struct checker *checker, const struct syntax *block);

/* formatting.c */
Expr *check_field(struct checker *checker, const struct syntax *syntax);

/* A BINARY whose left operand is `text`. */
Expr *check_percent(struct checker *checker, const struct syntax *syntax, Expr *text);

/* datetime.c. Where a type is not logical, it is a number's. */
struct time_operator {
    Logical left;
    const char *name;
    Logical right;
    Logical result;
    const char *kernel; /* NULL: that of integers, on the microseconds */
};

const struct time_operator *find_time_operator(const Expr *left, const char *name,
                                               const Expr *right);

/* re.c */
Expr *match_group(struct checker *checker, const char *at, Expr *match, const Expr *which);

/* calls.c */
bool syntax_calls(const struct syntax *syntax, const char *function);
Expr *check_call(struct checker *checker, const struct syntax *syntax);
Expr *check_property(struct checker *checker, const struct syntax *syntax, Expr *owner);
Expr *check_named_callable(struct checker *checker, const struct syntax *syntax);

/* A lambda, or the name of a function, called on a value that is cheap to repeat. */
Expr *check_applied(struct checker *checker, const struct syntax *function, Expr *argument);

/* libraries.c */
void check_imports(struct checker *checker);

/* What a name or an attribute stands for in a module, such as math.pi; NULL if it is in none. */
Expr *check_module_constant(struct checker *checker, const struct syntax *syntax);
