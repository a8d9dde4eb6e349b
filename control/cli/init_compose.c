/* The text of a starter pipeline. Whatever comes from the user's file goes through put_scalar(). */
#include <ctype.h>
#include <strings.h>
#include <utf8proc.h>

#include "control/cli/init.h"

#define SETTING_INDENT 8
#define DEEPEST_INDENT 80
#define LONGEST_PLAIN_KEY 128

static bool is_identifier(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_')
            return false;
    return *text && !isdigit((unsigned char)*text);
}

static bool needs_quotes(const char *text)
{
    for (const char *const *word =
             KEYS("y", "n", "yes", "no", "on", "off", "true", "false", "null");
         *word; word++)
        if (strcasecmp(text, *word) == 0)
            return true;
    return !is_identifier(text);
}

/* A brace is escaped too, so that no name can be taken for a template. */
static void put_scalar(struct buffer *out, const char *text)
{
    if (!needs_quotes(text)) {
        buffer_append(out, str_of(text));
        return;
    }
    buffer_put(out, '"');
    for (utf8proc_int32_t c; *text;) {
        size_t size = (size_t)utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &c);
        utf8proc_category_t category = utf8proc_category(c);
        if (c == '"' || c == '\\')
            buffer_printf(out, "\\%c", c);
        else if (c == '{' || category == UTF8PROC_CATEGORY_CN || category >= UTF8PROC_CATEGORY_ZL)
            buffer_printf(out, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
        else
            buffer_append(out, (struct str){text, size});
        text += size;
    }
    buffer_put(out, '"');
}

/* Starts a line with `key:`. YAML needs its explicit form for a long key. */
static void put_key(struct buffer *out, int indent, const char *key)
{
    bool is_long = strlen(key) > LONGEST_PLAIN_KEY;
    buffer_printf(out, "\n%*s%s", indent, "", is_long ? "? " : "");
    put_scalar(out, key);
    if (is_long)
        buffer_printf(out, "\n%*s", indent, "");
    buffer_put(out, ':');
}

static void put_setting(struct buffer *out, int indent, const char *key, const char *value)
{
    put_key(out, indent, key);
    buffer_put(out, ' ');
    put_scalar(out, value);
}

/* Follows a key. `unknown` is the schema of what has only ever been null. */
static void put_schema(struct buffer *out, int indent, const Type *type, const char *unknown)
{
    bool is_row = type->kind == KIND__ROW && type->n_fields;
    if (type->kind == KIND__NULL) {
        buffer_printf(out, " %s", unknown);
    } else if (type->kind == KIND__JSON || indent > DEEPEST_INDENT) {
        buffer_append(out, STR(" {}"));
    } else if (type->kind == KIND__LIST) {
        put_setting(out, indent, "type", "array");
        put_key(out, indent, "items");
        put_schema(out, indent + 2, type->element, unknown);
    } else if (is_row) {
        put_setting(out, indent, "type", "object");
        put_key(out, indent, "properties");
        for (size_t i = 0; i < type->n_fields - type_has_overflow(type); i++) {
            put_key(out, indent + 2, type->fields[i]->name);
            put_schema(out, indent + 4, type->fields[i]->type, unknown);
        }
    } else {
        buffer_printf(out, " {type: %s}", kind_name(type->kind));
    }
}

static void put_source(struct buffer *out, const char *path, const struct findings *findings)
{
    static const struct {
        const char *format;
        const char *transform;
    } names[] = {
        [AS_JSON] = {"JSON", "ReadFromJson"},
        [AS_CSV] = {"CSV", "ReadFromCsv"},
        [AS_TEXT] = {"TEXT", "ReadFromText"},
        [AS_RAW] = {"RAW", NULL},
    };
    buffer_printf(out, "    - type: %s\n      config:",
                  findings->port ? "ReadFromUdp" : names[findings->format].transform);
    put_setting(out, SETTING_INDENT, findings->port ? "pcap" : "path", path);
    if (findings->port) {
        buffer_printf(out, "  # leave this out to listen on a socket\n%*sport: %u", SETTING_INDENT,
                      "", findings->port);
        put_setting(out, SETTING_INDENT, "format", names[findings->format].format);
    }
    if (findings->format == AS_RAW)
        buffer_append(out, STR("  # BINARY, with a `layout`, unpacks the bytes into fields"));
    if (findings->format == AS_CSV && findings->decimal)
        put_setting(out, SETTING_INDENT, "decimal", (char[]){findings->decimal, '\0'});
    if (findings->format == AS_JSON || findings->format == AS_CSV) {
        put_key(out, SETTING_INDENT, "schema");
        put_schema(out, SETTING_INDENT + 2, findings->schema,
                   findings->format == AS_CSV ? "{type: string}" : "{}");
    }
}

/* The first field of that kind that an expression can name as it is. */
static const char *example_field(const struct findings *findings, Kind kind)
{
    if (findings->format == AS_TEXT || findings->format == AS_RAW)
        return kind != KIND__STRING ? NULL : findings->format == AS_TEXT ? "line" : "payload";
    for (size_t i = 0; i < findings->schema->n_fields; i++) {
        const Field *field = findings->schema->fields[i];
        if (field->type->kind == kind && strlen(field->name) <= LONGEST_PLAIN_KEY &&
            !needs_quotes(field->name) &&
            !keys_include(KEYS("from", "class", "in", "is", "as", "count"), field->name))
            return field->name;
    }
    return NULL;
}

static void put_examples(struct buffer *out, const struct findings *findings)
{
    const char *text = example_field(findings, KIND__STRING);
    const char *number = example_field(findings, KIND__FLOAT);
    number = number ? number : example_field(findings, KIND__INT);
    const char *any = number ? number : text;
    if (!any)
        return;
    buffer_printf(out,
                  "    # Steps to try. Take the # off the start of their lines.\n"
                  "    # - type: Filter\n"
                  "    #   config: {language: python, keep: \"%s is not None\"}\n"
                  "    # - type: Combine\n"
                  "    #   config:\n"
                  "    #     group_by: [%s]\n"
                  "    #     combine:\n"
                  "    #       count: {value: %s, fn: count}\n",
                  any, text ? text : "", any);
    if (number)
        buffer_printf(out, "    #       total_%s: {value: %s, fn: sum}\n", number, number);
    buffer_put(out, '\n');
}

void init_compose(struct buffer *yaml, const char *path, const struct findings *findings,
                  const char *output)
{
    buffer_append(
        yaml,
        STR("# Each step takes the rows of the one above. Paths are relative to the folder where\n"
            "# `millrace run` is typed.\n"
            "pipeline:\n  type: chain\n  transforms:\n"));
    put_source(yaml, path, findings);
    buffer_append(yaml, STR("\n\n"));
    put_examples(yaml, findings);
    buffer_append(yaml, STR("    - type: WriteToJson\n      config:"));
    put_setting(yaml, SETTING_INDENT, "path", output);
    buffer_append(yaml, STR("  # \"-\" is standard output\n"));
}
