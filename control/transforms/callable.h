/* The user's code in a step's settings. */
#pragma once

#include "control/plan/planning.h"

/*
 * Compiles a setting against the step's input rows. As in Beam it is a field's name, an expression,
 * or a mapping with `expression` or `callable`, and perhaps `output_type`. `setting` may be NULL
 * after an earlier mistake.
 */
Expr *callable_compile(struct planning *p, const struct node *setting);

/* The column of the field that a setting names. */
Expr *callable_field(struct planning *p, const struct node *name);
