/* Create. Its elements become JSON lines, so that they are typed and decoded as any others are. */
#include "control/transforms/formats.h"
#include "control/transforms/transforms.h"
#include "dataplane/format/json_encode.h"
#include "dataplane/format/json_infer.h"
#include "dataplane/format/lines.h"

static void put_node(struct planning *p, struct buffer *out, const struct node *node)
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
        config_fail(&p->config, node, "an element cannot hold %s.", node->text);
    } else {
        buffer_put(out, node->kind == NODE_MAP ? '{' : '[');
        for (size_t i = 0; i < node->count; i++) {
            if (i)
                buffer_put(out, ',');
            if (node->kind == NODE_MAP) {
                json_put_text(out, str_of(node->items[i]->key));
                buffer_put(out, ':');
            }
            put_node(p, out, node->items[i]);
        }
        buffer_put(out, node->kind == NODE_MAP ? '}' : ']');
    }
}

static const Type *schema_of(struct arena *arena, struct str text)
{
    struct json_inference *inference = json_inference_new();
    for (struct str line; lines_split(&text, &line, 1);)
        json_inference_learn(inference, &line, 1);
    const Type *schema = json_inference_schema(inference, arena, false);
    json_inference_free(inference);
    return schema;
}

static bool plan_create(struct planning *p)
{
    const struct node *elements = config_require(&p->config, "elements", "[{id: 1}, {id: 2}]");
    config_bool(&p->config, "reshuffle", true);
    if (!elements)
        return false;
    if (elements->kind != NODE_LIST)
        return config_fail(&p->config, elements, "`elements` should be a list, but is %s.",
                           node_describe(p->arena, elements));

    struct buffer text = {0};
    for (size_t i = 0; i < elements->count; i++) {
        /* As in Beam, a plain value becomes a row with the one field `element`. */
        bool plain = elements->items[i]->kind != NODE_MAP;
        buffer_append(&text, plain ? STR("{\"element\":") : STR(""));
        put_node(p, &text, elements->items[i]);
        buffer_append(&text, plain ? STR("}\n") : STR("\n"));
    }
    struct str lines = {arena_copy(p->arena, text.data, text.len), text.len};
    buffer_free(&text);

    Operator *op =
        planning_add(p, OPERATOR__KIND_MEMORY_SOURCE, format_record_type(p->arena), COLUMNS_NONE);
    op->memory_source = PLAN_NEW(p->arena, MemorySource, memory_source);
    op->memory_source->lines = (ProtobufCBinaryData){lines.len, (uint8_t *)lines.ptr};
    p->rows.shapeless = !elements->count;
    return format_plan_decode(p, &(struct record_format){format_syntax(p->arena, AS_JSON),
                                                         schema_of(p->arena, lines),
                                                         SCHEMA_ORIGIN__INFERRED});
}

const struct transform create_transform = {
    .name = "Create",
    .role = TRANSFORM_SOURCE,
    .keys = KEYS("elements", "reshuffle"),
    .plan = plan_create,
};
