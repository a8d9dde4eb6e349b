/* Columns to packed binary messages, each of a header and one record. */
#pragma once

#include "dataplane/data/batch.h"
#include "include/format.pb-c.h"

/*
 * Appends a message and a newline for each row, and sets `lengths` to theirs, without the newline.
 * A row with a value that its field cannot hold gets a fault, and no message.
 */
void binary_encode_rows(const BinaryLayout *layout, const struct batch *batch, struct buffer *out,
                        size_t *lengths, struct faults *faults);
