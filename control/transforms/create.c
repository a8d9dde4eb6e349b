/* Create. Its elements become JSON lines, so that they are typed and decoded as any others are. */
#include "control/pipeline/as_json.h"
#include "control/transforms/formats.h"
#include "control/transforms/transforms.h"
#include "dataplane/format/json_infer.h"
#include "dataplane/format/lines.h"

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
    struct str lines = elements_as_json(&p->config);
    config_bool(&p->config, "reshuffle", true);
    if (!config_ok(&p->config))
        return false;
    Operator *op =
        planning_add(p, OPERATOR__KIND_MEMORY_SOURCE, format_record_type(p->arena), COLUMNS_NONE);
    op->memory_source = PLAN_NEW(p->arena, MemorySource, memory_source);
    op->memory_source->lines = (ProtobufCBinaryData){lines.len, (uint8_t *)lines.ptr};
    p->rows.shapeless = !lines.len;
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
