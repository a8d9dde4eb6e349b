/* The settings of CSV. */
#pragma once

#include "control/plan/planning.h"

#define CSV_KEYS "delimiter", "decimal", "escape_formulas"
#define CSV_READ_KEYS "comment", "keep_spaces"
/* For where there can be a header. */
#define CSV_HEADER_KEYS "header", "skip_rows"

/* Files are taken to be for people and spreadsheets, and messages for programs. */
enum medium {
    MEDIUM_MESSAGES,
    MEDIUM_FILES,
};

CsvDialect *csv_dialect_for_reading(const struct config *config, enum medium medium);
CsvDialect *csv_dialect_for_writing(const struct config *config, enum medium medium);

/* Tells the dialect its columns. Returns the rows' type, with any `filename_column`. */
const Type *csv_dialect_take_schema(const struct config *config, CsvDialect *dialect,
                                    const Type *schema);
