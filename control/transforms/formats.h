/* The half of a source or sink that turns records into rows, or rows into records. */
#pragma once

#include "control/plan/planning.h"

struct record_format {
    Format format;
    const Type *schema;
    SchemaOrigin origin;
    bool lines; /* each line of a message is a record; otherwise the whole message is one */
};

/*
 * Reads `format` and `schema` for a source of messages: JSON, TEXT (a `line` for each line),
 * STRING or RAW (one `payload` for each message). The default is JSON with a schema, else TEXT.
 */
bool format_of_messages(struct planning *p, struct record_format *format);

/* A row with the one BYTES field that a source emits. Add its metadata fields to it. */
Type *format_record_type(struct arena *arena);

/* Follows a source: decodes its records, appends its metadata, and honours `error_handling`. */
bool format_plan_decode(struct planning *p, const struct record_format *format);

/*
 * Precedes a sink: one record for each row and window. In a batch of them each record is followed
 * by a newline and then by the next, so a sink can write them all at once.
 */
Operator *format_plan_encode(struct planning *p, Format format);

/* The rows of TEXT: one string, `line`. */
struct record_format format_of_lines(struct arena *arena);

/* Beam hands these keys of its JSON transforms to pandas. Only the values for rows are accepted. */
#define JSON_LAYOUT_KEYS "orient", "lines"
bool format_check_json_layout(struct planning *p, bool writing);
