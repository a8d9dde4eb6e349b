#include "control/pipeline/rules.h"

#include "control/pipeline/as_json.h"
#include "dataplane/base/regex.h"
#include "dataplane/base/suggest.h"

#define NUMBERS (KIND_BIT(KIND__INT) | KIND_BIT(KIND__FLOAT))
#define STRINGS KIND_BIT(KIND__STRING)
#define ARRAYS KIND_BIT(KIND__LIST)
#define OBJECTS (KIND_BIT(KIND__ROW) | KIND_BIT(KIND__MAP))

enum {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
};

struct keyword {
    const char *name;
    /* Completes `rule`, which has the fields below. `schema` holds the keyword and its neighbours.
     */
    void (*read)(const struct config *schema, const struct node *value, Rule *rule);
    Rule__Test test;
    const char *complaint; /* the operand, if there is one, follows it */
    uint32_t orders;
    uint32_t kinds;
};

static Rule *rule_new(struct arena *arena, Rule__Test test)
{
    Rule *rule = ARENA_NEW(arena, Rule);
    rule__init(rule);
    rule->test = test;
    return rule;
}

static void add_rule(struct arena *arena, Rule *to, Rule *rule)
{
    ARENA_PUSH(arena, to->rules, to->n_rules, rule);
}

static void read_operand(const struct config *schema, const struct node *value, Rule *rule)
{
    rule->operand = node_as_json(schema, value);
    rule->complaint = arena_printf(schema->arena, "%s %s", rule->complaint, rule->operand);
}

static void read_number(const struct config *schema, const struct node *value, Rule *rule)
{
    if (!value->json)
        config_fail(schema, value, "`%s` should be a number, but is %s.", value->key,
                    node_describe(schema->arena, value));
    else if (rule->test == RULE__TEST__MULTIPLE && strtod(value->json, NULL) <= 0)
        config_fail(schema, value, "`%s` should be more than zero.", value->key);
    read_operand(schema, value, rule);
}

static bool is_list(const struct config *schema, const struct node *value)
{
    return value->kind == NODE_LIST ||
           config_fail(schema, value, "`%s` should be a list, but is %s.", value->key,
                       node_describe(schema->arena, value));
}

static void read_enum(const struct config *schema, const struct node *value, Rule *rule)
{
    if (is_list(schema, value))
        read_operand(schema, value, rule);
}

static void read_const(const struct config *schema, const struct node *value, Rule *rule)
{
    read_operand(schema, value, rule);
    rule->operand = arena_printf(schema->arena, "[%s]", rule->operand);
}

static void read_pattern(const struct config *schema, const struct node *value, Rule *rule)
{
    struct node text = *value;
    text.kind = NODE_STRING;
    struct error cause = {0};
    pcre2_code_free(regex_compile(str_of(config_string(schema, value->key, "")), 0, &cause));
    if (error_is_set(&cause))
        config_fail(schema, value, "in `pattern`: %s", cause.message);
    read_operand(schema, &text, rule);
}

static void read_type(const struct config *schema, const struct node *value, Rule *rule)
{
    static const char *const names[] = {"null",  "boolean", "integer", "number", "string",
                                        "bytes", "array",   "object",  NULL};
    static const uint32_t kinds[] = {KIND_BIT(KIND__NULL),
                                     KIND_BIT(KIND__BOOL),
                                     KIND_BIT(KIND__INT),
                                     NUMBERS,
                                     STRINGS,
                                     KIND_BIT(KIND__BYTES),
                                     ARRAYS,
                                     OBJECTS};
    const struct node *given = config_list(schema, value->key);
    for (size_t i = 0; i < given->count; i++) {
        const char *name = given->items[i]->kind == NODE_NULL ? "null" : given->items[i]->text;
        if (!keys_include(names, name))
            config_fail(schema, value, "JSON Schema has no type '%s'. %s", name,
                        config_alternatives(schema->arena, name, names));
        for (size_t j = 0; j < LENGTH_OF(kinds); j++)
            rule->kinds |= strcmp(name, names[j]) == 0 ? kinds[j] : 0;
        rule->complaint =
            arena_printf(schema->arena, "%s%s '%s'", rule->complaint, i ? " or" : "", name);
    }
    if (value->kind == NODE_NULL || config_bool(schema, "nullable", false))
        rule->kinds |= KIND_BIT(KIND__NULL);
}

static void read_schema(const struct config *schema, const struct node *value, Rule *rule)
{
    add_rule(schema->arena, rule, rules_of_schema(schema, value));
}

static void read_schemas(const struct config *schema, const struct node *value, Rule *rule)
{
    for (size_t i = 0; is_list(schema, value) && i < value->count; i++)
        read_schema(schema, value->items[i], rule);
}

static void read_if(const struct config *schema, const struct node *value, Rule *rule)
{
    read_schema(schema, value, rule);
    read_schema(schema, config_get(schema, "then"), rule);
    read_schema(schema, config_get(schema, "else"), rule);
}

static void read_unique(const struct config *schema, const struct node *value, Rule *rule)
{
    if (!config_bool(schema, value->key, false))
        rule->test = RULE__TEST__ALL_OF;
}

static void read_properties(const struct config *schema, const struct node *value, Rule *rule)
{
    for (size_t i = 0; config_within(schema, value).map && i < value->count; i++) {
        Rule *member = rule_new(schema->arena, RULE__TEST__MEMBER);
        member->operand = name_as_json(schema, value->items[i]->key);
        read_schema(schema, value->items[i], member);
        add_rule(schema->arena, rule, member);
    }
}

/* Rows do not tell a missing field from a null one, so a type that allows null allows both. */
static bool allows_null(const struct config *schema, const char *name)
{
    const struct node *property = node_get(config_get(schema, "properties"), name);
    const struct node *type = node_get(property, "type");
    Rule rule = RULE__INIT;
    struct config within = config_within(schema, type ? property : NULL);
    if (type)
        read_type(&within, type, &rule);
    return rule.kinds & KIND_BIT(KIND__NULL);
}

static void read_required(const struct config *schema, const struct node *value, Rule *rule)
{
    const struct node *names = config_list(schema, value->key);
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i]->text;
        Rule *member = rule_new(schema->arena, RULE__TEST__HAS_MEMBER);
        member->operand = name_as_json(schema, name);
        member->complaint = arena_printf(schema->arena, "lacks the required field '%s'", name);
        if (!allows_null(schema, name))
            add_rule(schema->arena, rule, member);
    }
}

static void read_others(const struct config *schema, const struct node *value, Rule *rule)
{
    const struct node *properties = config_within(schema, config_get(schema, "properties")).map;
    struct buffer names = {0};
    for (size_t i = 0; properties && i < properties->count; i++)
        buffer_printf(&names, "%s%s", i ? "," : "",
                      name_as_json(schema, properties->items[i]->key));
    rule->operand = arena_printf(schema->arena, "[%.*s]", STR_ARGS(buffer_view(&names)));
    buffer_free(&names);
    read_schema(schema, value, rule);
}

static void refuse(const struct config *schema, const struct node *value, Rule *rule)
{
    (void)rule;
    config_fail(schema, value, "Millrace cannot check `%s`. Write the schema without it.",
                value->key);
}

static const struct keyword keywords[] = {
    {"type", read_type, RULE__TEST__KIND, .complaint = "is not of type"},
    {"enum", read_enum, RULE__TEST__AMONG, .complaint = "is not one of"},
    {"const", read_const, RULE__TEST__AMONG, .complaint = "is not"},
    {"minimum", read_number, RULE__TEST__RANGE, "is less than the minimum of",
     .orders = GREATER | EQUAL},
    {"maximum", read_number, RULE__TEST__RANGE, "is greater than the maximum of",
     .orders = LESS | EQUAL},
    {"exclusiveMinimum", read_number, RULE__TEST__RANGE, "is not greater than", .orders = GREATER},
    {"exclusiveMaximum", read_number, RULE__TEST__RANGE, "is not less than", .orders = LESS},
    {"multipleOf", read_number, RULE__TEST__MULTIPLE, .complaint = "is not a multiple of"},
    {"minLength", read_number, RULE__TEST__SIZE, "is shorter than", GREATER | EQUAL, STRINGS},
    {"maxLength", read_number, RULE__TEST__SIZE, "is longer than", LESS | EQUAL, STRINGS},
    {"minItems", read_number, RULE__TEST__SIZE, "has fewer items than", GREATER | EQUAL, ARRAYS},
    {"maxItems", read_number, RULE__TEST__SIZE, "has more items than", LESS | EQUAL, ARRAYS},
    {"minProperties", read_number, RULE__TEST__SIZE, "has fewer fields than", GREATER | EQUAL,
     OBJECTS},
    {"maxProperties", read_number, RULE__TEST__SIZE, "has more fields than", LESS | EQUAL, OBJECTS},
    {"pattern", read_pattern, RULE__TEST__PATTERN, .complaint = "does not match"},
    {"items", read_schema, .test = RULE__TEST__EACH_ITEM},
    {"contains", read_schema, RULE__TEST__SOME_ITEM,
     .complaint = "has no item that `contains` allows"},
    {"uniqueItems", read_unique, RULE__TEST__UNIQUE_ITEMS, .complaint = "repeats an item"},
    {"properties", read_properties, .test = RULE__TEST__ALL_OF},
    {"required", read_required, .test = RULE__TEST__ALL_OF},
    {"additionalProperties", read_others, .test = RULE__TEST__OTHER_MEMBERS},
    {"allOf", read_schemas, .test = RULE__TEST__ALL_OF},
    {"anyOf", read_schemas, RULE__TEST__ANY_OF, .complaint = "fits none of `anyOf`"},
    {"oneOf", read_schemas, RULE__TEST__ONE_OF, .complaint = "does not fit exactly one of `oneOf`"},
    {"not", read_schema, RULE__TEST__NONE_OF, .complaint = "fits the schema under `not`"},
    {"if", read_if, .test = RULE__TEST__IF},
    {"$ref", .read = refuse},
    {"$dynamicRef", .read = refuse},
    {"dependentRequired", .read = refuse},
    {"dependentSchemas", .read = refuse},
    {"maxContains", .read = refuse},
    {"minContains", .read = refuse},
    {"patternProperties", .read = refuse},
    {"prefixItems", .read = refuse},
    {"propertyNames", .read = refuse},
    {"unevaluatedItems", .read = refuse},
    {"unevaluatedProperties", .read = refuse},
};

/* JSON Schema passes over a keyword that it does not know, but a near miss is surely a mistake. */
static const struct keyword *find_keyword(const struct config *schema, const struct node *value)
{
    struct suggestion suggestion = {.typed = value->key};
    for (size_t i = 0; i < LENGTH_OF(keywords); i++) {
        if (strcmp(keywords[i].name, value->key) == 0)
            return &keywords[i];
        suggestion_offer(&suggestion, keywords[i].name);
    }
    if (suggestion.best &&
        !keys_include(KEYS("then", "else", "title", "id", "$id", "$defs", "name", "format", "note"),
                      value->key))
        config_fail(schema, value, "JSON Schema has no keyword '%s'. Did you mean '%s'?",
                    value->key, suggestion.best);
    return NULL;
}

/* The rules of an ALL_OF join its parent's, so that the planner finds a row's fields at the top. */
static void add_flattened(struct arena *arena, Rule *all, Rule *rule)
{
    if (rule->test != RULE__TEST__ALL_OF)
        add_rule(arena, all, rule);
    for (size_t i = 0; rule->test == RULE__TEST__ALL_OF && i < rule->n_rules; i++)
        add_flattened(arena, all, rule->rules[i]);
}

Rule *rules_of_schema(const struct config *config, const struct node *schema)
{
    Rule *all = rule_new(config->arena, RULE__TEST__ALL_OF);
    if (schema && schema->kind == NODE_BOOL && !schema->truth) {
        add_rule(config->arena, all, rule_new(config->arena, RULE__TEST__ANY_OF));
        all->rules[0]->complaint = "is not allowed";
    }
    if (!schema || schema->kind == NODE_BOOL || schema->kind == NODE_NULL)
        return all;
    if (schema->kind == NODE_STRING) {
        struct node *type = arena_copy(config->arena, schema, sizeof *schema);
        struct node *spelt_out = node_new(config->arena, NODE_MAP, schema->line);
        type->key = "type";
        node_add(config->arena, spelt_out, type);
        schema = spelt_out;
    }

    struct config within = config_within(config, schema);
    for (size_t i = 0; within.map && i < schema->count; i++) {
        const struct keyword *keyword = find_keyword(&within, schema->items[i]);
        if (!keyword)
            continue;
        Rule *rule = rule_new(config->arena, keyword->test);
        rule->complaint = (char *)(keyword->complaint ? keyword->complaint : "");
        rule->orders = keyword->orders;
        rule->kinds = keyword->kinds;
        keyword->read(&within, schema->items[i], rule);
        add_flattened(config->arena, all, rule);
    }
    return all;
}
