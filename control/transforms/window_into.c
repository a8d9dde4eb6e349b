#include "control/pipeline/units.h"
#include "control/pipeline/yaml.h"
#include "control/transforms/transforms.h"
#include "dataplane/data/window.h"
#include "include/bounds.h"

enum {
    GLOBAL,
    FIXED,
    SLIDING
};

static int64_t positive_duration(const struct config *config, const char *key)
{
    const struct node *value = config_require(config, key, "10s");
    int64_t duration_us = config_duration_us(config, key, 1);
    if (duration_us <= 0)
        config_fail(config, value, "`%s` should be longer than zero.", key);
    return MAX(duration_us, 1);
}

static bool read_windowing(struct planning *p, Windowing *w)
{
    const struct node *setting =
        config_require(&p->config, "windowing", "{type: fixed, size: 10s}");
    if (setting && setting->kind == NODE_STRING && strchr(setting->text, ':'))
        setting = yaml_parse(p->arena, str_of(setting->text), p->config.file, setting->line,
                             p->config.error);
    struct config config = config_within(&p->config, setting);
    config_require(&config, "type", "fixed");
    int type = config_choice(&config, "type", KEYS("global", "fixed", "sliding"), GLOBAL);
    if (type == GLOBAL)
        return config_allow(&config, KEYS("type"));

    config_allow(&config, type == FIXED ? KEYS("type", "size", "offset")
                                        : KEYS("type", "size", "period", "offset"));
    w->size_us = positive_duration(&config, "size");
    w->period_us = type == FIXED ? w->size_us : positive_duration(&config, "period");
    w->offset_us = floor_mod(config_duration_us(&config, "offset", 0), w->period_us);
    if (w->size_us / w->period_us > MAX_WINDOWS_PER_ROW)
        return config_fail(
            &config, NULL,
            "each row would be in %ld windows, and the limit is %d. Use a longer `period`.",
            w->size_us / w->period_us, MAX_WINDOWS_PER_ROW);
    planning_explain(p, "windows of %s, one every %s", duration_format(p->arena, w->size_us),
                     duration_format(p->arena, w->period_us));
    return config_ok(&config);
}

void plan_one_row_per_window(struct planning *p)
{
    if (!p->rows.sliced)
        return;
    Operator *op = planning_add(p, OPERATOR__KIND_EXPAND_WINDOWS, p->rows.type, COLUMNS_PASSED);
    op->expand_windows = (Windowing *)p->rows.windowing;
    op->prepares = true;
    p->rows.sliced = false;
}

static bool plan_window_into(struct planning *p)
{
    Windowing *w = PLAN_NEW(p->arena, Windowing, windowing);
    if (!read_windowing(p, w))
        return false;
    /* As in Beam, a row that is in several windows stays several rows. */
    plan_one_row_per_window(p);
    planning_add(p, OPERATOR__KIND_ASSIGN_WINDOWS, p->rows.type, COLUMNS_PASSED)->assign_windows =
        w;
    p->rows.windowing = w;
    p->rows.sliced = windows_overlap(w);
    return true;
}

const struct transform window_into_transform = {
    .name = "WindowInto",
    .role = TRANSFORM_INNER,
    .keys = KEYS("windowing"),
    .plan = plan_window_into,
};
