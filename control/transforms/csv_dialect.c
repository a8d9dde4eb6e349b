#include "control/transforms/csv_dialect.h"

#include <ctype.h>

#define MAX_SKIPPED_ROWS 1000

static uint32_t read_mark(const struct config *config, const char *key)
{
    const char *text = config_string(config, key, NULL);
    if (!text)
        return 0;
    text = strcmp(text, "\\t") == 0 ? "\t" : text;
    if (strlen(text) != 1 || isalnum((unsigned char)*text) || strchr("\"'+-.\r\n", *text))
        config_fail(config, config_get(config, key),
                    "`%s` must be one ASCII character that is no quote and no part of a word or a "
                    "number, such as \";\" or \"\\t\".",
                    key);
    return (unsigned char)*text;
}

static CsvDialect *read_dialect(const struct config *config, enum medium medium)
{
    CsvDialect *dialect = PLAN_NEW(config->arena, CsvDialect, csv_dialect);
    dialect->delimiter = read_mark(config, "delimiter");
    if (config_get(config, "decimal"))
        dialect->decimal = config_choice(config, "decimal", KEYS(".", ","), 0) ? ',' : '.';
    dialect->escapes_formulas = config_bool(config, "escape_formulas", medium == MEDIUM_FILES);
    dialect->header = config_bool(config, "header", medium == MEDIUM_FILES);
    return dialect;
}

CsvDialect *csv_dialect_for_reading(const struct config *config, enum medium medium)
{
    CsvDialect *dialect = read_dialect(config, medium);
    if (!dialect->delimiter && !dialect->header && medium == MEDIUM_MESSAGES)
        dialect->delimiter = ',';
    dialect->comment = read_mark(config, "comment");
    if (dialect->comment && (dialect->comment <= ' ' || dialect->comment == dialect->delimiter))
        config_fail(config, config_get(config, "comment"),
                    "`comment` cannot be a space, or the delimiter.");
    dialect->keeps_spaces = config_bool(config, "keep_spaces", false);
    dialect->skip_rows = (int32_t)config_int(config, "skip_rows", 0, MAX_SKIPPED_ROWS, -1);
    dialect->header_promised = config_get(config, "header") || dialect->skip_rows >= 0;
    dialect->declared = config_get(config, "schema") != NULL;
    return dialect;
}

CsvDialect *csv_dialect_for_writing(const struct config *config, enum medium medium)
{
    CsvDialect *dialect = read_dialect(config, medium);
    if (!dialect->delimiter)
        dialect->delimiter = dialect->decimal == ',' ? ';' : ',';
    if (dialect->delimiter == dialect->decimal)
        config_fail(config, config_get(config, "decimal"),
                    "`decimal` and `delimiter` must differ.");
    return dialect;
}

const Type *csv_dialect_take_schema(const struct config *config, CsvDialect *dialect,
                                    const Type *schema)
{
    struct arena *arena = config->arena;
    const char *filename = config_string(config, "filename_column", NULL);
    Type *row = type_new(arena, KIND__ROW);
    for (size_t i = 0; i < schema->n_fields; i++) {
        Field *field = schema->fields[i];
        if (field->type->kind > KIND__STRING)
            config_fail(config, config_get(config, "schema"),
                        "CSV holds only booleans, numbers and strings, so give '%s' one of those "
                        "types. Text that is JSON can be read with json.loads().",
                        field->name);
        ARENA_PUSH(arena, row->fields, row->n_fields, field);
        ARENA_PUSH(arena, dialect->names, dialect->n_names, field->name);
    }
    if (dialect->declared && !schema->n_fields)
        config_fail(config, config_get(config, "schema"), "the schema has no fields.");
    if (filename && type_find_field(row, filename) >= 0)
        config_fail(config, config_get(config, "filename_column"),
                    "the rows already have a field '%s'. Choose another name.", filename);
    if ((dialect->adds_filename = filename != NULL))
        type_add_field(arena, row, filename, type_new(arena, KIND__STRING));
    return row;
}
