/* Columns to CSV, spelt as Python spells values. Whatever is nested is written as JSON. */
#pragma once

#include "dataplane/base/isa.h"
#include "dataplane/data/batch.h"
#include "include/format.pb-c.h"

/*
 * Appends a record and a newline for each row, and sets `lengths` to theirs, without the newline.
 * A row that has fields beyond its type's gets a fault, and no record.
 */
ISA_DECLARE(void, csv_encode_rows,
            (const CsvDialect *dialect, const struct batch *batch, struct buffer *out,
             size_t *lengths, struct faults *faults));

/* The record that names the columns, without a newline. */
ISA_DECLARE(struct str, csv_encode_header,
            (struct arena * arena, const CsvDialect *dialect, const Type *row));
