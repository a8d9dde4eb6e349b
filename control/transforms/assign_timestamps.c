#include "control/pipeline/units.h"
#include "control/transforms/callable.h"
#include "control/transforms/transforms.h"
#include "include/bounds.h"

static bool plan_watermark(struct planning *p, AssignTimestamps *assign)
{
    const struct node *given = config_get(&p->config, "max_out_of_orderness");
    assign->live = p->rows.unbounded && (given || !p->rows.unordered);
    assign->tracks_watermark = assign->live || given;
    assign->disorder_given = given != NULL;
    assign->max_out_of_orderness_us =
        config_duration_us(&p->config, "max_out_of_orderness", DEFAULT_OUT_OF_ORDERNESS_US);
    if (assign->max_out_of_orderness_us < 0)
        return config_fail(&p->config, given, "`max_out_of_orderness` cannot be negative.");
    if (given && p->rows.shuffled && !assign->live)
        return config_fail(&p->config, given,
                           "after a grouping, bounded rows have no order to be out of. Remove "
                           "`max_out_of_orderness`.");
    if (assign->live && p->rows.shuffled && !p->rows.timed)
        return config_fail(
            &p->config, NULL,
            "a step above has shuffled this stream, so its rows are no longer in the order that a "
            "watermark is made from. Move AssignTimestamps up, to just after the source.");
    p->rows.timed = true;
    if (assign->live && p->rows.shuffled) {
        assign->live = assign->tracks_watermark = false;
        const Windowing *w = p->rows.windowing;
        assign->input_lag_us = 1 + w->size_us + w->gap_us + assign->max_out_of_orderness_us;
        planning_explain(p, "the watermark follows a window and %s behind its input's",
                         duration_format(p->arena, assign->max_out_of_orderness_us));
    } else if (assign->tracks_watermark)
        planning_explain(p, "the watermark follows %s behind each partition's rows",
                         duration_format(p->arena, assign->max_out_of_orderness_us));
    else if (p->rows.unbounded)
        planning_notice(p, "no row of a watched folder is late, so windows close only when the job "
                           "is drained. To close them as it runs, give `max_out_of_orderness`.");
    else
        planning_explain(p, "no row is late, and windows close when the input ends");
    return true;
}

static bool plan_assign_timestamps(struct planning *p)
{
    const struct node *setting = config_require(&p->config, "timestamp", "ts / 1000");
    Expr *seconds = callable_compile(p, setting);
    if (!seconds)
        return false;
    struct error cause = {0};
    Expr *time = expr_event_time(p->arena, seconds, &cause);
    if (!time)
        return config_fail(&p->config, setting, "%s", cause.message);

    Operator *op = planning_add(p, OPERATOR__KIND_ASSIGN_TIMESTAMPS, p->rows.type, COLUMNS_PASSED);
    op->assign_timestamps = PLAN_NEW(p->arena, AssignTimestamps, assign_timestamps);
    ARENA_PUSH(p->arena, op->exprs, op->n_exprs, time);
    return plan_watermark(p, op->assign_timestamps) && planning_handle_errors(p, op, op->type);
}

const struct transform assign_timestamps_transform = {
    .name = "AssignTimestamps",
    .role = TRANSFORM_INNER,
    .keys = KEYS("timestamp", "max_out_of_orderness", "language", "error_handling"),
    .plan = plan_assign_timestamps,
};
