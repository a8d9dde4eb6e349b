/*
 * Working out a schema from CSV rows.
 *
 * Every field is nullable. A column is boolean, integer or float if all of its values are, and none
 * would lose a digit by it. Otherwise it is text. Records that are malformed say nothing.
 */
#pragma once

#include "dataplane/data/type.h"
#include "dataplane/format/csv_header.h"

/* Set `dialect`. */
struct csv_inference {
    const CsvDialect *dialect;
    uint64_t row_count;
    char **names;
    struct csv_sketch *sketches;
    size_t count;
    struct arena arena;
    struct arena scratch;
};

/* With no records, learns only the header's names. */
void csv_inference_learn(struct csv_inference *inference, const struct csv_header *header,
                         const struct str *records, size_t count);

/*
 * Also sets the dialect's `shown_decimals`. NULL if a column has numbers that need a mark, and does
 * not show it. With `open`, more rows are to come, so a column that has had no value is text.
 */
Type *csv_inference_schema(const struct csv_inference *inference, struct arena *arena, bool open,
                           ProtobufCBinaryData *shown_decimals, struct error *error);

/* What may surprise the user about that schema, or "". */
const char *csv_inference_remark(const struct csv_inference *inference, struct arena *arena);
void csv_inference_free(struct csv_inference *inference);
