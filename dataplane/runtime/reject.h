/* Dead letters for what never became a row of a batch. For those that did, see op_reject(). */
#pragma once

#include "dataplane/runtime/op.h"

/*
 * Sends bytes to the dead letters. With `continues` they are only a piece, and the step's next
 * letter has more. `source` is a JSON object, or empty. The caller does the counting.
 */
void reject_bytes(struct op *op, struct fault fault, struct str source, struct str bytes,
                  bool continues);

/* Sends one row to the dead letters, whatever error output the step has. Likewise uncounted. */
void reject_row(struct op *op, const struct batch *batch, size_t row, struct fault fault);
