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

/* Makes whole rows into lines. It holds the text between the values, prepared once. */
struct json_encoder {
    struct str *leads;  /* `{"name":` for the first field, `,"name":` for the others */
    size_t fixed_bytes; /* the most that a row needs, apart from its strings and containers */
    struct arena arena;
};

void json_encoder_init(struct json_encoder *encoder, const Type *row);
void json_encoder_free(struct json_encoder *encoder);

/*
 * Appends an object and a newline for each row, and sets `lengths` to theirs, without the newline.
 * A row that JSON cannot hold gets a fault, and no line.
 */
ISA_DECLARE(void, json_encode_rows,
            (const struct json_encoder *encoder, const struct batch *batch, struct buffer *out,
             size_t *lengths, struct faults *faults));
