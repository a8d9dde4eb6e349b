#include "control/transforms/formats.h"

#include "control/pipeline/schema.h"
#include "control/transforms/binary_layout.h"
#include "control/transforms/transforms.h"
#include "dataplane/format/csv_encode.h"

static Type *row_of_one(struct arena *arena, const char *name, Kind kind)
{
    Type *row = type_new(arena, KIND__ROW);
    type_add_field(arena, row, name, type_new(arena, kind));
    return row;
}

Type *format_record_type(struct arena *arena)
{
    return row_of_one(arena, "record", KIND__BYTES);
}

static const Format formats[] = {
    [AS_JSON] = FORMAT__JSON_OBJECT, [AS_CSV] = FORMAT__CSV, [AS_TEXT] = FORMAT__TEXT,
    [AS_STRING] = FORMAT__TEXT,      [AS_RAW] = FORMAT__RAW, [AS_BINARY] = FORMAT__BINARY,
};

Syntax *format_syntax(struct arena *arena, enum format_name name)
{
    Syntax *syntax = PLAN_NEW(arena, Syntax, syntax);
    syntax->format = formats[name];
    syntax->lines = name == AS_JSON || name == AS_CSV || name == AS_TEXT;
    return syntax;
}

static void refuse_keys(const struct config *config, const char *const *keys, const char *owner)
{
    for (; *keys; keys++)
        if (config_get(config, *keys))
            config_fail(config, config_get(config, *keys), "only %s takes `%s`.", owner, *keys);
}

enum format_name format_choose(struct planning *p, enum format_name fallback)
{
    const struct config *config = &p->config;
    enum format_name name =
        config_choice(config, "format", KEYS("JSON", "CSV", "TEXT", "STRING", "RAW", "BINARY"),
                      config_get(config, "layout") ? AS_BINARY : (int)fallback);
    if (name != AS_JSON && name != AS_CSV)
        refuse_keys(config, KEYS("schema"), "`format: JSON` or `format: CSV`");
    if (name != AS_CSV)
        refuse_keys(config, KEYS(CSV_KEYS, CSV_READ_KEYS, CSV_HEADER_KEYS, "filename_column"),
                    "`format: CSV`");
    if (name != AS_BINARY)
        refuse_keys(config, KEYS("layout"), "`format: BINARY`");
    return name;
}

bool format_for_reading(struct planning *p, enum format_name name, enum medium medium,
                        struct record_format *format)
{
    const struct node *schema = config_get(&p->config, "schema");
    Syntax *syntax = format_syntax(p->arena, name);
    *format = (struct record_format){.syntax = syntax};
    if (name == AS_BINARY)
        syntax->layout = binary_layout_for_reading(p, &format->schema);
    else if (name == AS_JSON || name == AS_CSV)
        format->schema = schema ? schema_row(&p->config, schema) : NULL;
    else
        format->schema = row_of_one(p->arena, name == AS_TEXT ? "line" : "payload",
                                    name == AS_RAW ? KIND__BYTES : KIND__STRING);
    if (name == AS_CSV)
        syntax->csv = csv_dialect_for_reading(&p->config, medium);
    if (name == AS_CSV && format->schema)
        format->schema = csv_dialect_take_schema(&p->config, syntax->csv, format->schema);
    if (!format->schema && (medium == MEDIUM_MESSAGES || (syntax->csv && !syntax->csv->header)))
        config_require(&p->config, "schema", "{type: object, properties: {id: {type: integer}}}");
    return config_ok(&p->config);
}

bool format_of_messages(struct planning *p, struct record_format *format)
{
    enum format_name name = format_choose(p, config_get(&p->config, "schema") ? AS_JSON : AS_TEXT);
    return format_for_reading(p, name, MEDIUM_MESSAGES, format);
}

bool format_plan_decode(struct planning *p, const struct record_format *format)
{
    const Type *records = p->rows.type;
    Type *row = type_new(p->arena, KIND__ROW);
    for (size_t i = 0; i < format->schema->n_fields; i++)
        ARENA_PUSH(p->arena, row->fields, row->n_fields, format->schema->fields[i]);
    for (size_t i = 1; i < records->n_fields; i++) {
        if (type_find_field(row, records->fields[i]->name) >= 0)
            return config_fail(
                &p->config, config_get(&p->config, "metadata"),
                "the rows already have a field '%s', so metadata cannot take that name.",
                records->fields[i]->name);
        ARENA_PUSH(p->arena, row->fields, row->n_fields, records->fields[i]);
    }
    Operator *op = planning_add(p, OPERATOR__KIND_DECODE, row, COLUMNS_ALL);
    op->decode = PLAN_NEW(p->arena, Decode, decode);
    op->decode->syntax = format->syntax;
    op->decode->schema = (Type *)format->schema;
    op->decode->origin = format->origin;
    CsvDialect *csv = format->syntax->csv;
    for (uint32_t i = 0; csv && csv->declared && i < csv->n_names; i++)
        if (!format->schema->fields[i]->type->nullable)
            ARENA_PUSH(p->arena, csv->required, csv->n_required, i);
    return planning_handle_errors(p, op, records->fields[0]->type);
}

/* Bytes stay as they are. Anything else becomes Python's str() of it. */
static Expr *sole_field_as_text(struct planning *p)
{
    const Type *row = p->rows.type;
    if (p->rows.shapeless)
        return expr_compile(p->arena, row, "''", EXPR_EXPRESSION, p->config.error);
    if (row->n_fields - type_has_overflow(row) != 1) {
        config_fail(
            &p->config, NULL,
            "text is written from rows with exactly one field, but these are %s. Pick one with "
            "MapToFields, or write JSON.",
            type_describe(p->arena, row));
        return NULL;
    }
    if (row->fields[0]->type->kind == KIND__BYTES)
        return expr_column(p->arena, row, 0);
    Type *renamed = type_new(p->arena, KIND__ROW);
    type_add_field(p->arena, renamed, "value", row->fields[0]->type);
    struct error cause = {0};
    Expr *text = expr_compile(p->arena, renamed, "str(value)", EXPR_EXPRESSION, &cause);
    if (!text)
        config_fail(&p->config, NULL, "a field of type %s cannot be written as text. Write JSON.",
                    type_describe(p->arena, row->fields[0]->type));
    return text;
}

Operator *format_plan_encode(struct planning *p, enum format_name name, enum medium medium)
{
    Syntax *syntax = format_syntax(p->arena, name);
    Expr *text = NULL;
    if (name == AS_CSV)
        syntax->csv = csv_dialect_for_writing(&p->config, medium);
    else if (name == AS_BINARY)
        syntax->layout = binary_layout_for_writing(p, medium == MEDIUM_FILES);
    else if (name != AS_JSON)
        text = sole_field_as_text(p);
    if (!config_ok(&p->config))
        return NULL;
    plan_one_row_per_window(p);
    Type *row = (Type *)p->rows.type;
    Operator *op =
        planning_add(p, OPERATOR__KIND_ENCODE, format_record_type(p->arena), COLUMNS_ALL);
    op->encode = PLAN_NEW(p->arena, Encode, encode);
    op->encode->syntax = syntax;
    op->encode->row = row;
    if (text)
        ARENA_PUSH(p->arena, op->exprs, op->n_exprs, text);
    return op;
}

const char *format_header(struct arena *arena, const Encode *encode)
{
    const CsvDialect *csv = encode->syntax->csv;
    if (!csv || !csv->header || !encode->row->n_fields)
        return "";
    return arena_printf(arena, "%s\n", ISA_PICK(csv_encode_header)(arena, csv, encode->row).ptr);
}

bool format_check_json_layout(struct planning *p, bool writing)
{
    config_choice(&p->config, "orient", KEYS("records"), 0);
    if (!config_bool(&p->config, "lines", true) && writing)
        config_fail(&p->config, config_get(&p->config, "lines"),
                    "JSON is only written as lines. Remove `lines`.");
    return config_ok(&p->config);
}
