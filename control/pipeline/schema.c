#include "control/pipeline/schema.h"

#include "control/pipeline/yaml.h"

#define TYPE_NAMES "boolean", "integer", "number", "string", "bytes", "array", "object", "null"

static Type *convert(const struct config *outer, const struct node *schema);

static Type *convert_object(const struct config *config)
{
    struct arena *arena = config->arena;
    const struct node *properties = config_within(config, config_get(config, "properties")).map;
    const struct node *others = config_get(config, "additionalProperties");
    if (!properties && others && others->kind == NODE_MAP)
        return type_map(arena, type_new(arena, KIND__STRING), convert(config, others));
    if (!properties)
        return type_new(arena, KIND__JSON);

    const struct node *required = config_list(config, "required");
    Type *row = type_new(arena, KIND__ROW);
    for (size_t i = 0; i < properties->count; i++) {
        const struct node *property = properties->items[i];
        Type *type = convert(config, property);
        bool is_required = false;
        for (size_t j = 0; j < required->count; j++)
            is_required |= strcmp(required->items[j]->text, property->key) == 0;
        type->nullable |= !is_required;
        type_add_field(arena, row, property->key, type);
    }
    for (size_t i = 0; i < required->count; i++)
        if (type_find_field(row, required->items[i]->text) < 0)
            config_fail(config, required->items[i], "in `required`, %s",
                        type_unknown_field(arena, row, required->items[i]->text));
    return row;
}

static Type *convert_named(const struct config *config, const struct node *name)
{
    static const Kind scalars[] = {KIND__BOOL, KIND__INT, KIND__FLOAT, KIND__STRING, KIND__BYTES};
    const char *const *names = KEYS(TYPE_NAMES);
    for (size_t i = 0; i < LENGTH_OF(scalars); i++)
        if (strcmp(name->text, names[i]) == 0)
            return type_new(config->arena, scalars[i]);
    if (strcmp(name->text, "object") == 0)
        return convert_object(config);
    if (strcmp(name->text, "array") == 0) {
        const struct node *items = config_get(config, "items");
        return type_list(config->arena,
                         items ? convert(config, items) : type_new(config->arena, KIND__JSON));
    }
    config_fail(config, name, "JSON Schema has no type '%s'. %s", name->text,
                config_alternatives(config->arena, name->text, names));
    return type_new(config->arena, KIND__JSON);
}

/* Never NULL: after a mistake the result only stands in for a type. */
static Type *convert(const struct config *outer, const struct node *schema)
{
    struct config config = config_within(outer, node_is_scalar(schema) ? NULL : schema);
    const struct node *names = config_list(&config, "type");
    const struct node *name = node_is_scalar(schema) ? schema : NULL;
    bool nullable = config_bool(&config, "nullable", false);
    size_t name_count = name != NULL;
    for (size_t i = 0; i < names->count; i++) {
        bool is_null =
            names->items[i]->kind == NODE_NULL || strcmp(names->items[i]->text, "null") == 0;
        nullable |= is_null;
        name = is_null ? name : names->items[i];
        name_count += !is_null;
    }
    for (const char *const *key = KEYS("$ref", "anyOf", "oneOf", "allOf"); *key && !name; key++)
        if (config_get(&config, *key))
            config_fail(&config, NULL, "a schema cannot use `%s`. Write the `type` out.", *key);
    if (!name && !names->count && config.map && config.map->count &&
        !config_get(&config, "properties"))
        config_require(&config, "type", "string");

    Type *type = name_count == 1                     ? convert_named(&config, name)
                 : config_get(&config, "properties") ? convert_object(&config)
                 : nullable && !name_count           ? type_new(config.arena, KIND__NULL)
                                                     : type_new(config.arena, KIND__JSON);
    type->nullable = nullable || (!name && type->kind == KIND__JSON);
    return type;
}

const Type *schema_type(const struct config *config, const struct node *schema)
{
    const Type *type = convert(config, schema);
    return config_ok(config) ? type : NULL;
}

static bool holds_bytes(const Type *type)
{
    for (size_t i = 0; i < type->n_fields; i++)
        if (holds_bytes(type->fields[i]->type))
            return true;
    return type->kind == KIND__BYTES || (type->element && holds_bytes(type->element));
}

const struct node *schema_parse(const struct config *config, const struct node *schema)
{
    return schema->kind != NODE_STRING ? schema
                                       : yaml_parse(config->arena, str_of(schema->text),
                                                    config->file, schema->line, config->error);
}

const Type *schema_row(const struct config *config, const struct node *schema)
{
    const struct node *parsed = schema_parse(config, schema);
    if (!parsed)
        return NULL;
    if (!node_get(parsed, "properties")) {
        config_fail(
            config, schema,
            "a schema is JSON Schema, as in `{type: object, properties: {id: {type: integer}}}`.");
        return NULL;
    }
    Type *row = convert(config, parsed);
    row->nullable = false;
    if (row->kind != KIND__ROW)
        config_fail(config, schema, "the schema of a row should have `type: object`.");
    if (holds_bytes(row))
        config_fail(config, schema, "text input cannot hold `bytes`. Read the field as a string.");
    return config_ok(config) ? row : NULL;
}
