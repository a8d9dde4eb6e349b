#include "control/pipeline/as_json.h"

#include "dataplane/format/json_encode.h"

static void put_node(const struct config *config, struct buffer *out, const struct node *node)
{
    if (node->kind == NODE_STRING) {
        json_put_text(out, (struct str){node->text, node->length});
    } else if (node->kind == NODE_NULL || node->kind == NODE_BOOL) {
        buffer_append(out, str_of(node->kind == NODE_NULL ? "null"
                                  : node->truth           ? "true"
                                                          : "false"));
    } else if (node->json) {
        buffer_append(out, str_of(node->json));
    } else if (node_is_scalar(node)) {
        config_fail(config, node, "JSON cannot hold %s.", node->text);
    } else {
        buffer_put(out, node->kind == NODE_MAP ? '{' : '[');
        for (size_t i = 0; i < node->count; i++) {
            if (i)
                buffer_put(out, ',');
            if (node->kind == NODE_MAP) {
                json_put_text(out, str_of(node->items[i]->key));
                buffer_put(out, ':');
            }
            put_node(config, out, node->items[i]);
        }
        buffer_put(out, node->kind == NODE_MAP ? '}' : ']');
    }
}

char *node_as_json(const struct config *config, const struct node *node)
{
    struct buffer text = {0};
    put_node(config, &text, node);
    char *json = arena_string(config->arena, buffer_view(&text));
    buffer_free(&text);
    return json;
}

char *name_as_json(const struct config *config, const char *name)
{
    struct node text = {.kind = NODE_STRING, .text = name, .length = strlen(name)};
    return node_as_json(config, &text);
}

struct str elements_as_json(const struct config *config)
{
    const struct node *elements = config_require(config, "elements", "[{id: 1}, {id: 2}]");
    if (elements && elements->kind != NODE_LIST)
        config_fail(config, elements, "`elements` should be a list, but is %s.",
                    node_describe(config->arena, elements));
    struct buffer text = {0};
    for (size_t i = 0; elements && i < elements->count; i++) {
        bool plain = elements->items[i]->kind != NODE_MAP;
        buffer_append(&text, plain ? STR("{\"element\":") : STR(""));
        put_node(config, &text, elements->items[i]);
        buffer_append(&text, plain ? STR("}\n") : STR("\n"));
    }
    struct str lines = {arena_string(config->arena, buffer_view(&text)), text.len};
    buffer_free(&text);
    return lines;
}
