/* The functions that a grouping can compute. */
#pragma once

#include "control/transforms/grouping.h"

/* Adds one entry of `combine`: `name: sum`, or `name: {value: x, fn: sum}`. */
bool aggregate_add(struct grouping *g, const struct node *spec);

/*
 * The input of BEST and TOP: `value`, then the code in `order_by`, which may be a list. With no
 * such setting, rows rank by their event time.
 */
Expr *aggregate_ranked(struct planning *p, Expr *value, const struct node *order_by);
