/*
 * Planning a step that gathers rows by key and window, onto the one Combine operator.
 *
 * Start, add the keys, add the aggregates, finish. The result's fields are in that order.
 */
#pragma once

#include "control/plan/planning.h"

struct grouping {
    struct planning *p;
    Combine *combine;
    Type *type;
    Expr **exprs;
    size_t count;
    enum column_use use; /* of the input, beyond what the expressions read */
};

struct grouping grouping_start(struct planning *p);

/* In these, `at` is the setting to blame if the name is taken. */
bool grouping_add_key(struct grouping *g, const struct node *at, const char *name, Expr *key);

/* A key for each field that a setting names, such as `group_by`. The setting may be missing. */
bool grouping_add_keys(struct grouping *g, const char *setting);

/* The caller fills in any parameters. NULL if the name is taken. */
Aggregate *grouping_add_aggregate(struct grouping *g, const struct node *at, const char *name,
                                  Combiner combiner, Expr *input, const Type *result);

/* Adds the operator. NULL, with the fix, if it could never give a result. */
Operator *grouping_finish(struct grouping *g);

/* The same for a step that decides for itself when rows go on, whatever their own trigger says. */
Operator *grouping_finish_with_trigger(struct grouping *g, Trigger *trigger);
