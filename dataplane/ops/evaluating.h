/* The start of every operator that evaluates its plan's expressions. */
#pragma once

#include "dataplane/expr/eval.h"
#include "dataplane/runtime/op.h"

struct evaluating {
    struct op op;
    struct program **programs;
};

/* These can be a class's `open` and `close`. */
bool evaluating_open(struct op *op, struct error *error);
void evaluating_close(struct op *op);

/* One vector for each expression. */
struct vec *evaluate_all(struct op *op, const struct batch *batch, struct faults *faults);

/* Some rows of a batch, and what their expressions gave. */
struct evaluated {
    const struct batch *batch;
    struct vec *results;
    struct faults faults;
    enum process_result next; /* for `process` to return */
};

/*
 * Evaluates the next rows of a batch: all of them, unless together they would need more than
 * MAX_EXPRESSION_BYTES, where evaluate_all() fails some. `cursor` is the one that `process` gets.
 */
struct evaluated evaluate_part(struct op *op, const struct batch *batch, uint64_t *cursor);
