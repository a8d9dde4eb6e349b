/* WriteToFiles, Beam's names for it with one format each, and LogForTesting. */
#include <unistd.h>

#include "control/transforms/file_sink.h"
#include "control/transforms/formats.h"
#include "control/transforms/transforms.h"

static bool plan_write(struct planning *p, enum format_name name)
{
    Operator *op = format_plan_encode(p, name, MEDIUM_FILES);
    return op && plan_file_sink(p, op, format_header(p->arena, op->encode));
}

static bool plan_write_to_text(struct planning *p)
{
    const char *header = config_string(&p->config, "header", NULL);
    if (header && !str_ends_with(str_of(header), STR("\n")))
        header = arena_printf(p->arena, "%s\n", header);
    return plan_file_sink(p, format_plan_encode(p, AS_TEXT, MEDIUM_FILES), header ? header : "");
}

static bool plan_write_to_json(struct planning *p)
{
    return format_check_json_layout(p, true) && plan_write(p, AS_JSON);
}

static bool plan_write_to_csv(struct planning *p)
{
    return plan_write(p, AS_CSV);
}

static bool plan_write_to_files(struct planning *p)
{
    if (!config_get(&p->config, "layout"))
        config_require(&p->config, "format", "RAW");
    return plan_write(p, format_choose(p, AS_RAW));
}

/* A branch to standard error. The rows themselves go on untouched. */
static bool plan_log_for_testing(struct planning *p)
{
    struct collection rows = p->rows;
    config_choice(&p->config, "level", KEYS("ERROR", "INFO", "DEBUG"), 0);
    Operator *encode = format_plan_encode(p, AS_JSON, MEDIUM_MESSAGES);
    if (!encode || !planning_handle_errors(p, encode, rows.type))
        return false;
    encode->encode->for_show = true;
    encode->encode->prefix = (char *)config_string(&p->config, "prefix", "");
    plan_console_sink(p, STDERR_FILENO, "");
    p->rows = rows;
    return true;
}

const struct transform write_to_text_transform = {
    .name = "WriteToText",
    .role = TRANSFORM_SINK,
    .keys = KEYS(FILE_SINK_KEYS, "header"),
    .plan = plan_write_to_text,
};

const struct transform write_to_json_transform = {
    .name = "WriteToJson",
    .role = TRANSFORM_SINK,
    .keys = KEYS(FILE_SINK_KEYS, JSON_LAYOUT_KEYS),
    .plan = plan_write_to_json,
};

const struct transform write_to_csv_transform = {
    .name = "WriteToCsv",
    .role = TRANSFORM_SINK,
    .keys = KEYS(FILE_SINK_KEYS, CSV_KEYS, "header"),
    .plan = plan_write_to_csv,
};

const struct transform write_to_files_transform = {
    .name = "WriteToFiles",
    .role = TRANSFORM_SINK,
    .keys = KEYS(FILE_SINK_KEYS, FORMAT_WRITE_KEYS, "header"),
    .plan = plan_write_to_files,
};

const struct transform log_for_testing_transform = {
    .name = "LogForTesting",
    .role = TRANSFORM_INNER,
    .keys = KEYS("level", "prefix", "error_handling"),
    .plan = plan_log_for_testing,
};
