/* JSON text to columns, guided by a schema. */
#pragma once

#include "dataplane/data/fault.h"
#include "dataplane/data/vec.h"
#include "include/plan.pb-c.h"

struct json_decoder;

struct json_options {
    const Type *type; /* of each record; any type, but usually a row */
    SchemaOrigin origin;
    /* For a row: which fields to convert; NULL for all. The others are only validated. */
    const protobuf_c_boolean *live;
    bool whole_row_used; /* as in Decode */
};

struct json_decoder *json_decoder_new(const struct json_options *options);
void json_decoder_free(struct json_decoder *decoder);

/*
 * Decodes one value from each record, which is padded and followed by a control character. A
 * record that fails, or already has a fault, gives a harmless row. Strings point into the records
 * or into the faults' arena. Returns false if a SAMPLED schema proved too narrow.
 */
bool json_decode(struct json_decoder *decoder, const struct str *records, struct faults *faults,
                 struct vec *values);
