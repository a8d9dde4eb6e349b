/* What CoGroupByKey, Join and Lookup have in common. */
#pragma once

#include "control/plan/planning.h"

/* Refuses a step that has not two or more inputs, each under its own name. */
bool joining_check_inputs(struct planning *p);

/* The index of the input that an entry of a mapping is about, or -1. */
int joining_find_input(struct planning *p, const char *name, const struct node *at);

/* The column of the field that `name` names, among these rows. */
Expr *joining_field(struct planning *p, const struct named_rows *input, const struct node *name);

/* Converts keys that are to be compared to one type, in which equal values are equal keys. */
bool joining_unify(struct planning *p, Expr **const *keys, size_t count, const struct node *at);

/* One input of a co-grouping. */
struct side {
    const char *name;
    struct collection rows;
    Expr **keys;
    Expr *value;
};

/* Makes a row for each key and window: the key's fields, then a list of each side's values. */
Operator *joining_cogroup(struct planning *p, const struct side *sides, size_t side_count,
                          const char *const *key_names, size_t key_count);

/* The fields of a step's result, chosen from the columns that it has joined. */
struct selection {
    Type *type;
    Expr **exprs;
};

void selection_add(struct planning *p, struct selection *selection, const char *name, Expr *expr);

/* Adds the operator. `overflow` is the column of members that have no field, or NULL. */
Operator *selection_finish(struct planning *p, struct selection *selection, Expr *overflow);
