#include "control/pipeline/units.h"
#include "control/pipeline/yaml.h"
#include "control/transforms/transforms.h"
#include "control/transforms/triggers.h"
#include "dataplane/data/window.h"
#include "include/bounds.h"

enum {
    GLOBAL,
    FIXED,
    SLIDING,
    SESSIONS,
};

static void read_intervals(struct planning *p, const struct config *config, Windowing *w, int type)
{
    config_allow(config, type == FIXED ? KEYS("type", "size", "offset", TRIGGERING_KEYS)
                                       : KEYS("type", "size", "period", "offset", TRIGGERING_KEYS));
    w->size_us = config_positive_duration_us(config, "size");
    w->period_us = type == FIXED ? w->size_us : config_positive_duration_us(config, "period");
    w->offset_us = floor_mod(config_duration_us(config, "offset", 0), w->period_us);
    if (w->size_us / w->period_us > MAX_WINDOWS_PER_ROW)
        config_fail(config, NULL,
                    "each row would be in %ld windows, and the limit is %d. Use a longer `period`.",
                    w->size_us / w->period_us, MAX_WINDOWS_PER_ROW);
    planning_explain(p, "windows of %s, one every %s", duration_format(p->arena, w->size_us),
                     duration_format(p->arena, w->period_us));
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
    int type =
        config_choice(&config, "type", KEYS("global", "fixed", "sliding", "sessions"), GLOBAL);
    if (type == GLOBAL) {
        config_allow(&config, KEYS("type", TRIGGERING_KEYS));
    } else if (type == SESSIONS) {
        config_allow(&config, KEYS("type", "gap", TRIGGERING_KEYS));
        w->gap_us = config_positive_duration_us(&config, "gap");
        planning_explain(p, "sessions that end after a gap of %s",
                         duration_format(p->arena, w->gap_us));
    } else {
        read_intervals(p, &config, w, type);
    }
    return triggers_read(&config, w);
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
