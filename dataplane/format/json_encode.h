/* Columns to JSON text: compact, UTF-8, with floats as Python prints them and bytes as base64. */
#pragma once

#include "dataplane/base/isa.h"
#include "dataplane/data/batch.h"

/* Appends any text as a JSON string. Bytes that are not UTF-8 become U+FFFD. */
void json_put_text(struct buffer *out, struct str text);

/*
 * Appends one value. JSON has no infinity or NaN: these are written as the strings "inf", "-inf"
 * and "nan", and the result is false.
 */
ISA_DECLARE(bool, json_put_value, (struct buffer * out, const struct vec *vec, size_t row));

static inline bool json_put_value(struct buffer *out, const struct vec *vec, size_t row)
{
    return ISA_PICK(json_put_value)(out, vec, row);
}
