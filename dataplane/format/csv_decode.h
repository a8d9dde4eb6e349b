/* CSV records to columns, guided by a schema. */
#pragma once

#include "dataplane/data/fault.h"
#include "dataplane/data/vec.h"
#include "dataplane/format/csv_header.h"

/* Set the first two fields. The others are the decoder's own. */
struct csv_decoder {
    const Decode *plan;
    const protobuf_c_boolean *live; /* which fields to convert; the others are only validated */

    struct csv_marks marks;
    struct str header;
    struct str path;
    size_t column_count;
    size_t header_width; /* also has the last columns, if they have neither name nor field */
    char *decimals;      /* for each column, its mark, or 0 */
    int *fields;         /* for each column, the index of its field, or -1 */
    bool *present;       /* for each field, whether a column has it */
    bool has_strangers;  /* columns that are not fields */
    bool outgrown;  /* a row has a value in one of those last columns, and the sample had none */
    uint32_t *ends; /* for each row of a block: -1, then where each of its cells ends */
    struct str *cells;
    struct arena arena;
};

#define CSV_BLOCK_ROWS 64

/*
 * Says whose records come next. With no `header` the columns are the schema's. Returns whether
 * that changed anything.
 */
bool csv_decoder_bind(struct csv_decoder *decoder, const struct csv_header *header);
void csv_decoder_free(struct csv_decoder *decoder);

/*
 * Sets a vector for each field. A record that fails, or already has a fault, gives a harmless row.
 * Returns false if a SAMPLED schema proved too narrow.
 */
ISA_DECLARE(bool, csv_decode,
            (struct csv_decoder * decoder, const struct str *records, struct faults *faults,
             struct vec *columns));

/* One field of a record that has been decoded, whether or not it was live. */
struct vec csv_decode_field(struct csv_decoder *decoder, struct arena *arena, struct str record,
                            size_t field);

/* The general ways, which define the result. The kernel leaves them whatever is unusual. */
void csv_cut_record(struct csv_decoder *decoder, struct str record, uint32_t *ends,
                    struct faults *faults, size_t row);
bool csv_convert_cell(const struct csv_decoder *decoder, size_t column, struct str cell,
                      struct vec *values, struct faults *faults, size_t row);
