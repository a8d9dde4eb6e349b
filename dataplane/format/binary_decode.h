/*
 * Packed binary messages to columns. A first pass checks each message and notes where its records
 * are. A second then unpacks a column at a time, which cannot fail.
 */
#pragma once

#include "dataplane/data/batch.h"
#include "dataplane/format/binary.h"

/* Set `walker.layout` and `schema`. */
struct binary_decoder {
    struct binary_walker walker;
    const Type *schema;

    /* Where to go on, in the batch and in a message whose records did not all fit. */
    uint32_t next_message;
    struct str rest;
    uint32_t next_index;

    /* The rows that were last found. */
    uint32_t count;
    uint32_t messages_used;  /* the sound ones that were begun, and have rows */
    uint32_t messages_empty; /* and that have none */
    const char *headers[BATCH_ROWS];
    const char *records[BATCH_ROWS];
    uint32_t messages[BATCH_ROWS];
    uint32_t indexes[BATCH_ROWS];
    uint32_t variants[BATCH_ROWS];
};

/*
 * Finds the next rows of the messages. One that is malformed gets a fault and gives no rows, and so
 * does one that has a fault in `known`. Returns whether to call again with the same messages.
 */
bool binary_find_rows(struct binary_decoder *decoder, const struct str *messages,
                      const struct faults *known, struct faults *faults);

/* Sets a vector for each field, of `count` of those rows. */
void binary_unpack(const struct binary_decoder *decoder, struct arena *arena,
                   const protobuf_c_boolean *live, size_t first, size_t count, struct vec *columns);
