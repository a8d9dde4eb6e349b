/* The half of a source or sink that turns records into rows, or rows into records. */
#pragma once

#include "control/transforms/csv_dialect.h"

/* The settings of a source, and of a sink, that has any format. */
#define FORMAT_WRITE_KEYS "format", "layout", CSV_KEYS
#define FORMAT_READ_KEYS FORMAT_WRITE_KEYS, "schema", CSV_READ_KEYS

/* What `format` can say. TEXT is a `line` for each line; STRING and RAW are one `payload`. */
enum format_name {
    AS_JSON,
    AS_CSV,
    AS_TEXT,
    AS_STRING,
    AS_RAW,
    AS_BINARY,
};

struct record_format {
    Syntax *syntax;
    const Type *schema; /* NULL until it has been inferred */
    SchemaOrigin origin;
};

Syntax *format_syntax(struct arena *arena, enum format_name name);

/* Reads `format`, and refuses the settings of the others. A `layout` implies BINARY. */
enum format_name format_choose(struct planning *p, enum format_name fallback);

/* Reads the settings of a source with that format. */
bool format_for_reading(struct planning *p, enum format_name name, enum medium medium,
                        struct record_format *format);

/* Both of those, for a source of messages. The default is JSON with a schema, else TEXT. */
bool format_of_messages(struct planning *p, struct record_format *format);

/* A row with the one BYTES field that a source emits. Add its metadata fields to it. */
Type *format_record_type(struct arena *arena);

/* Follows a source: decodes its records, appends its metadata, and honours `error_handling`. */
bool format_plan_decode(struct planning *p, const struct record_format *format);

/*
 * Precedes a sink: one record for each row and window. In a batch of them each record is followed
 * by a newline and then by the next, so a sink can write them all at once.
 */
Operator *format_plan_encode(struct planning *p, enum format_name name, enum medium medium);

/* What goes at the top of each file of an encoder's records: "", or a line. */
const char *format_header(struct arena *arena, const Encode *encode);

/* Beam hands these keys of its JSON transforms to pandas. Only the values for rows are accepted. */
#define JSON_LAYOUT_KEYS "orient", "lines"
bool format_check_json_layout(struct planning *p, bool writing);
