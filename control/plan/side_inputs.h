/* Planning the side inputs that steps look rows up in. */
#pragma once

#include "control/plan/planning.h"

struct side_request {
    const struct named_rows *input;
    Expr **keys; /* of the input's rows */
    size_t key_count;
    Expr **values; /* likewise: what the step wants to find */
    size_t value_count;
    int64_t refresh_us; /* 0 for never */
};

/*
 * Plans the table, unless another step has planned one that can serve both, and then the operator
 * that looks `rows` up in it by `keys`. `places` receives the output's column for each value.
 */
Operator *plan_lookup_in(struct planning *p, const struct side_request *request, Expr **keys,
                         size_t *places);

/* Whether all that feeds this input feeds only side inputs, so that no waiting row can block it. */
bool side_input_is_independent(const struct planning *p, const char *name);

/* The size of the files that rows come from. UINT64_MAX if they have a source of unknown size. */
uint64_t planning_source_bytes(const struct planning *p, const struct collection *rows);
