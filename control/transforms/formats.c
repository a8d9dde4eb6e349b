#include "control/transforms/formats.h"

#include "control/pipeline/schema.h"
#include "control/transforms/transforms.h"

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

struct record_format format_of_lines(struct arena *arena)
{
    return (struct record_format){
        .format = FORMAT__TEXT, .schema = row_of_one(arena, "line", KIND__STRING), .lines = true};
}

bool format_of_messages(struct planning *p, struct record_format *format)
{
    enum {
        JSON,
        TEXT,
        STRING,
        RAW
    };
    const struct node *schema = config_get(&p->config, "schema");
    int choice = config_choice(&p->config, "format", KEYS("JSON", "TEXT", "STRING", "RAW"),
                               schema ? JSON : TEXT);
    if (schema && choice != JSON)
        return config_fail(&p->config, schema, "only `format: JSON` takes a `schema`.");
    if (choice == JSON) {
        config_require(&p->config, "schema", "{type: object, properties: {id: {type: integer}}}");
        *format = (struct record_format){.format = FORMAT__JSON_OBJECT, .lines = true};
        format->schema = schema ? schema_row(&p->config, schema) : NULL;
    } else if (choice == TEXT) {
        *format = format_of_lines(p->arena);
    } else {
        *format = (struct record_format){
            .format = choice == RAW ? FORMAT__RAW : FORMAT__TEXT,
            .schema = row_of_one(p->arena, "payload", choice == RAW ? KIND__BYTES : KIND__STRING),
        };
    }
    return config_ok(&p->config);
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
    op->decode->format = format->format;
    op->decode->schema = (Type *)format->schema;
    op->decode->origin = format->origin;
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

Operator *format_plan_encode(struct planning *p, Format format)
{
    Expr *text = format == FORMAT__JSON_OBJECT ? NULL : sole_field_as_text(p);
    if (!config_ok(&p->config))
        return NULL;
    plan_one_row_per_window(p);
    Type *row = (Type *)p->rows.type;
    Operator *op =
        planning_add(p, OPERATOR__KIND_ENCODE, format_record_type(p->arena), COLUMNS_ALL);
    op->encode = PLAN_NEW(p->arena, Encode, encode);
    op->encode->format = format;
    op->encode->row = row;
    if (text)
        ARENA_PUSH(p->arena, op->exprs, op->n_exprs, text);
    return op;
}

bool format_check_json_layout(struct planning *p, bool writing)
{
    config_choice(&p->config, "orient", KEYS("records"), 0);
    if (!config_bool(&p->config, "lines", true) && writing)
        config_fail(&p->config, config_get(&p->config, "lines"),
                    "JSON is only written as lines. Remove `lines`.");
    return config_ok(&p->config);
}
