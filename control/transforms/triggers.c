#include "control/transforms/triggers.h"

#include "control/pipeline/units.h"
#include "include/bounds.h"

/* In the order of TriggerKind, and then those that are short for others. */
#define NAMES                                                                                      \
    KEYS("after_watermark", "after_count", "after_processing_time",                                \
         "after_synchronized_processing_time", "repeatedly", "after_any", "after_all",             \
         "after_each", "never", "always", "default")

enum {
    ALWAYS = TRIGGER_KIND__NEVER + 1,
    DEFAULT,
};

struct reader {
    const struct config *config;
    size_t part_count;
};

void trigger_add_part(struct arena *arena, Trigger *trigger, Trigger *part)
{
    ARENA_PUSH(arena, trigger->parts, trigger->n_parts, part);
}

Trigger *trigger_of(struct arena *arena, TriggerKind kind, int64_t amount, Trigger *part)
{
    Trigger *trigger = PLAN_NEW(arena, Trigger, trigger);
    trigger->kind = kind;
    trigger->amount = amount;
    if (part)
        trigger_add_part(arena, trigger, part);
    return trigger;
}

static Trigger *never(struct arena *arena)
{
    return trigger_of(arena, TRIGGER_KIND__NEVER, 0, NULL);
}

static Trigger *after_one_row(struct arena *arena)
{
    return trigger_of(arena, TRIGGER_KIND__AFTER_COUNT, 1, NULL);
}

static Trigger *default_trigger(struct arena *arena)
{
    Trigger *trigger = trigger_of(arena, TRIGGER_KIND__AFTER_WATERMARK, 0, never(arena));
    trigger_add_part(arena, trigger, after_one_row(arena));
    return trigger;
}

static Trigger *read_trigger(struct reader *reader, const struct node *spec);

static void read_firings(struct reader *reader, const struct config *named, Trigger *trigger)
{
    struct config config = config_within(named, config_get(named, NAMES[trigger->kind]));
    config_allow(&config, KEYS("early", "late"));
    const struct node *early = config_get(&config, "early"), *late = config_get(&config, "late");
    trigger_add_part(config.arena, trigger,
                     early ? read_trigger(reader, early) : never(config.arena));
    if (late)
        trigger_add_part(config.arena, trigger, read_trigger(reader, late));
}

static void read_parts(struct reader *reader, const struct config *config, Trigger *trigger)
{
    const char *name = NAMES[trigger->kind];
    const struct node *list = config_require(config, name, "[{after_count: 9}, after_watermark]");
    if (list && (list->kind != NODE_LIST || !list->count))
        config_fail(config, list, "`%s` should be a list of triggers.", name);
    for (size_t i = 0; list && config_ok(config) && i < list->count; i++)
        trigger_add_part(config->arena, trigger, read_trigger(reader, list->items[i]));
}

/* `config` holds its settings under its name, or nothing if the name stood alone. */
static Trigger *read_named(struct reader *reader, const struct config *config, int name)
{
    struct arena *arena = config->arena;
    if (name == DEFAULT)
        return default_trigger(arena);
    if (name == ALWAYS)
        return trigger_of(arena, TRIGGER_KIND__REPEATEDLY, 0, after_one_row(arena));
    const char *key = NAMES[name];
    Trigger *trigger = trigger_of(arena, (TriggerKind)name, 0, NULL);
    switch (trigger->kind) {
    case TRIGGER_KIND__AFTER_WATERMARK:
        read_firings(reader, config, trigger);
        break;
    case TRIGGER_KIND__AFTER_COUNT:
        config_require(config, key, "100");
        trigger->amount = config_int(config, key, 1, INT32_MAX, 1);
        break;
    case TRIGGER_KIND__AFTER_PROCESSING_TIME:
        trigger->amount = config_duration_us(config, key, 0);
        if (trigger->amount < 0)
            config_fail(config, config_get(config, key), "`%s` cannot be negative.", key);
        break;
    case TRIGGER_KIND__REPEATEDLY:
        if (config_require(config, key, "{after_count: 100}"))
            trigger_add_part(arena, trigger, read_trigger(reader, config_get(config, key)));
        break;
    case TRIGGER_KIND__AFTER_ANY:
    case TRIGGER_KIND__AFTER_ALL:
    case TRIGGER_KIND__AFTER_EACH:
        read_parts(reader, config, trigger);
        break;
    default:
        break;
    }
    return trigger;
}

/* A name, or a mapping from a name to its settings. -1 after a mistake. */
static int read_name(const struct config *config, const struct node *spec)
{
    const char *typed = node_is_scalar(spec) ? spec->text : NULL;
    size_t name_count = typed != NULL;
    for (size_t i = 0; spec->kind == NODE_MAP && i < spec->count; i++) {
        if (strcmp(spec->items[i]->key, "or_finally") != 0) {
            typed = spec->items[i]->key;
            name_count++;
        }
    }
    if (name_count != 1) {
        config_fail(config, spec,
                    "a trigger has one name, as in `{repeatedly: {after_count: 100}}`. To combine "
                    "several, list them under `after_any`, `after_all` or `after_each`.");
        return -1;
    }
    for (int name = 0; NAMES[name]; name++)
        if (strcmp(typed, NAMES[name]) == 0)
            return name;
    config_fail(config, spec, "there is no trigger '%s'. %s", typed,
                config_alternatives(config->arena, typed, NAMES));
    return -1;
}

static Trigger *read_trigger(struct reader *reader, const struct node *spec)
{
    struct config config = config_within(reader->config, spec->kind == NODE_MAP ? spec : NULL);
    config.line = spec->line;
    if (++reader->part_count > MAX_TRIGGER_PARTS)
        config_fail(&config, spec, "a trigger can have at most %d parts.", MAX_TRIGGER_PARTS);
    int name = config_ok(&config) ? read_name(&config, spec) : -1;
    if (name < 0)
        return never(config.arena);
    Trigger *trigger = read_named(reader, &config, name);
    const struct node *until = config_get(&config, "or_finally");
    if (until) {
        trigger = trigger_of(config.arena, TRIGGER_KIND__AFTER_ANY, 0, trigger);
        trigger_add_part(config.arena, trigger, read_trigger(reader, until));
    }
    return trigger;
}

/* Whether it can finish while its window still takes rows. */
static bool may_finish(const Trigger *trigger, bool allows_lateness)
{
    if (trigger->kind == TRIGGER_KIND__AFTER_WATERMARK)
        return allows_lateness && trigger->n_parts == 1;
    if (trigger->kind == TRIGGER_KIND__REPEATEDLY || trigger->kind == TRIGGER_KIND__NEVER)
        return false;
    bool any_will_do = trigger->kind == TRIGGER_KIND__AFTER_ANY;
    for (size_t i = 0; i < trigger->n_parts; i++)
        if (may_finish(trigger->parts[i], allows_lateness) == any_will_do)
            return any_will_do;
    return !any_will_do;
}

bool trigger_fires_early(const Trigger *trigger)
{
    if (!trigger || trigger->kind == TRIGGER_KIND__NEVER)
        return false;
    if (trigger->kind == TRIGGER_KIND__AFTER_WATERMARK || trigger->kind == TRIGGER_KIND__AFTER_EACH)
        return trigger_fires_early(trigger->parts[0]);
    bool any_will_do = trigger->kind == TRIGGER_KIND__AFTER_ANY;
    for (size_t i = 0; i < trigger->n_parts; i++)
        if (trigger_fires_early(trigger->parts[i]) == any_will_do)
            return any_will_do;
    return !any_will_do;
}

bool triggers_read(const struct config *config, Windowing *w)
{
    const struct node *spec = config_get(config, "trigger");
    w->allowed_lateness_us = config_duration_us(config, "allowed_lateness", 0);
    if (w->allowed_lateness_us < 0)
        return config_fail(config, config_get(config, "allowed_lateness"),
                           "`allowed_lateness` cannot be negative.");
    Trigger *trigger = spec ? read_trigger(&(struct reader){.config = config}, spec)
                            : default_trigger(config->arena);
    if (!config_ok(config))
        return false;
    if (may_finish(trigger, w->allowed_lateness_us))
        return config_fail(config, spec,
                           "this trigger can finish, and would drop the rows that follow. %s",
                           trigger->kind == TRIGGER_KIND__AFTER_WATERMARK
                               ? "With `allowed_lateness`, give it `late: {after_count: 1}`."
                               : "Put it under `repeatedly`.");

    bool early = trigger_fires_early(trigger);
    if (early && !config_get(config, "accumulation_mode"))
        return config_fail(config, spec,
                           "this trigger gives a window several panes. Say whether each holds "
                           "only new rows, with `accumulation_mode: discarding`, or all so far, "
                           "with `accumulating`.");
    bool accumulating =
        config_choice(config, "accumulation_mode", KEYS("discarding", "accumulating"), 0);
    if (early || w->allowed_lateness_us) {
        w->trigger = trigger;
        w->accumulating = accumulating;
    }
    return config_ok(config);
}

static Trigger *continuation(struct arena *arena, const Trigger *trigger)
{
    if (trigger->kind == TRIGGER_KIND__AFTER_COUNT)
        return after_one_row(arena);
    if (trigger->kind == TRIGGER_KIND__AFTER_PROCESSING_TIME)
        return trigger_of(arena, TRIGGER_KIND__AFTER_SYNCHRONIZED_PROCESSING_TIME, 0, NULL);
    bool in_turn = trigger->kind == TRIGGER_KIND__AFTER_EACH;
    Trigger *next = trigger_of(arena, in_turn ? TRIGGER_KIND__AFTER_ANY : trigger->kind, 0, NULL);
    for (size_t i = 0; i < trigger->n_parts; i++)
        trigger_add_part(arena, next, continuation(arena, trigger->parts[i]));
    return in_turn ? trigger_of(arena, TRIGGER_KIND__REPEATEDLY, 0, next) : next;
}

const Windowing *windowing_continued(struct arena *arena, const Windowing *w)
{
    if (!w->trigger)
        return w;
    Windowing *continued = arena_copy(arena, w, sizeof *w);
    continued->trigger = continuation(arena, w->trigger);
    return continued;
}

const char *trigger_describe(struct arena *arena, const Trigger *trigger)
{
    const char *name = NAMES[trigger->kind], *parts = "";
    if (trigger->kind == TRIGGER_KIND__AFTER_COUNT)
        return arena_printf(arena, "{%s: %ld}", name, trigger->amount);
    if (trigger->kind == TRIGGER_KIND__AFTER_PROCESSING_TIME)
        return arena_printf(arena, "{%s: %s}", name, duration_format(arena, trigger->amount));
    bool watermark = trigger->kind == TRIGGER_KIND__AFTER_WATERMARK;
    for (size_t i = 0; i < trigger->n_parts; i++)
        parts = arena_printf(arena, "%s%s%s%s", parts, i ? ", " : "",
                             !watermark ? ""
                             : i        ? "late: "
                                        : "early: ",
                             trigger_describe(arena, trigger->parts[i]));
    if (trigger->kind == TRIGGER_KIND__REPEATEDLY)
        return arena_printf(arena, "{%s: %s}", name, parts);
    return !*parts ? name
                   : arena_printf(arena, watermark ? "{%s: {%s}}" : "{%s: [%s]}", name, parts);
}
