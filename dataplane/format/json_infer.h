/*
 * Working out a schema from JSON rows.
 *
 * Every field is nullable. Integers and floats together are floats, unless that would round one.
 * Any other mixture, an integer past 64 bits, and an object with too many different members are
 * kept as JSON text. Records that are not valid objects say nothing.
 */
#pragma once

#include "dataplane/data/type.h"

struct json_inference;

struct json_inference *json_inference_new(void);
void json_inference_free(struct json_inference *inference);

/* Studies every record. They are as json_decode() takes them. */
void json_inference_learn(struct json_inference *inference, const struct str *records,
                          size_t count);

/* Decodes the records with the schema so far, at full speed, and studies them only if that fails.
 */
void json_inference_check(struct json_inference *inference, const struct str *records,
                          size_t count);

/*
 * Whether a check has turned integers into floats since the last call. If so, the records that were
 * checked before it must be checked again, since they may hold an integer that a float would round.
 */
bool json_inference_must_recheck(struct json_inference *inference);

uint64_t json_inference_row_count(const struct json_inference *inference);

/*
 * With `open`, more rows are to come: the row ends in an overflow field even if no member has
 * needed it yet, and what has only been null may turn out to be anything.
 */
Type *json_inference_schema(const struct json_inference *inference, struct arena *arena, bool open);
