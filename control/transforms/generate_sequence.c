#include "control/pipeline/units.h"
#include "control/transforms/transforms.h"
#include "dataplane/base/clock.h"

#define MOST_PER_PERIOD 1000000000000L
#define MOST_PERIOD_SECONDS 1000000000L

/* Beam's Python SDK says `stop` and `elements_per_period`, and its Java one `end` and `rate`. */
static const char *either(const struct config *config, const char *key, const char *other)
{
    if (config_get(config, key) && config_get(config, other))
        config_fail(config, config_get(config, other), "give only one of `%s` and `%s`.", key,
                    other);
    return config_get(config, other) ? other : key;
}

static int64_t positive_duration_us(const struct config *config, const char *key, int64_t fallback)
{
    int64_t duration_us = config_duration_us(config, key, fallback);
    if (config_get(config, key) && duration_us <= 0)
        config_fail(config, config_get(config, key), "`%s` should be longer than zero.", key);
    return duration_us;
}

static void read_rate(const struct config *config, SequenceSource *source)
{
    either(config, "elements_per_period", "rate");
    source->elements_per_period = config_int(config, "elements_per_period", 1, MOST_PER_PERIOD, 0);
    source->period_us = positive_duration_us(config, "period", US_PER_SECOND);
    if (config_get(config, "period"))
        config_require(config, "elements_per_period", "1");
    struct config rate = config_within(config, config_get(config, "rate"));
    if (!rate.map)
        return;
    config_allow(&rate, KEYS("elements", "seconds"));
    config_require(&rate, "elements", "100");
    source->elements_per_period = config_int(&rate, "elements", 1, MOST_PER_PERIOD, 0);
    source->period_us = config_int(&rate, "seconds", 1, MOST_PERIOD_SECONDS, 1) * US_PER_SECOND;
}

static bool plan_generate_sequence(struct planning *p)
{
    const struct config *config = &p->config;
    SequenceSource *source = PLAN_NEW(p->arena, SequenceSource, sequence_source);
    const char *stop_key = either(config, "stop", "end");
    source->start = config_int(config, "start", -INT64_MAX, INT64_MAX, 0);
    int64_t stop = config_int(config, stop_key, source->start, INT64_MAX, INT64_MAX);
    source->count = (uint64_t)stop - (uint64_t)source->start;
    source->max_read_us = positive_duration_us(config, "max_read_time", 0);
    read_rate(config, source);
    source->live =
        !config_get(config, stop_key) || source->elements_per_period || source->max_read_us;
    source->ordered = source->live || planning_order_matters(p);
    if (source->elements_per_period)
        planning_explain(p, "counts from %ld, %ld in each %s", source->start,
                         source->elements_per_period, duration_format(p->arena, source->period_us));
    else
        planning_explain(p, "counts from %ld, as fast as the steps below allow", source->start);

    Type *row = type_new(p->arena, KIND__ROW);
    type_add_field(p->arena, row, "value", type_new(p->arena, KIND__INT));
    planning_add(p, OPERATOR__KIND_SEQUENCE_SOURCE, row, COLUMNS_NONE)->sequence_source = source;
    p->rows.records = false;
    p->rows.unbounded = source->live;
    return config_ok(config);
}

const struct transform generate_sequence_transform = {
    .name = "GenerateSequence",
    .role = TRANSFORM_SOURCE,
    .keys = KEYS("start", "stop", "end", "elements_per_period", "period", "rate", "max_read_time"),
    .plan = plan_generate_sequence,
};
