/* ReadFromText and ReadFromJson. */
#include "control/pipeline/schema.h"
#include "control/transforms/file_source.h"
#include "control/transforms/infer_schema.h"
#include "control/transforms/transforms.h"

static bool plan_read_from_text(struct planning *p)
{
    struct record_format format = format_of_lines(p->arena);
    return plan_file_source(p, false) && format_plan_decode(p, &format);
}

static bool plan_read_from_json(struct planning *p)
{
    const struct node *schema = config_get(&p->config, "schema");
    struct record_format format = {.format = FORMAT__JSON_OBJECT};
    if (!format_check_json_layout(p, false) ||
        (schema && !(format.schema = schema_row(&p->config, schema))))
        return false;
    const FileSource *source = plan_file_source(p, true);
    return source && (schema || infer_schema(p, source, &format)) && format_plan_decode(p, &format);
}

const struct transform read_from_text_transform = {
    .name = "ReadFromText",
    .role = TRANSFORM_SOURCE,
    .keys = KEYS(FILE_SOURCE_KEYS, "error_handling"),
    .plan = plan_read_from_text,
};

const struct transform read_from_json_transform = {
    .name = "ReadFromJson",
    .role = TRANSFORM_SOURCE,
    .keys = KEYS(FILE_SOURCE_KEYS, JSON_LAYOUT_KEYS, "schema", "error_handling"),
    .plan = plan_read_from_json,
};
