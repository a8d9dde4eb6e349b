#include "control/pipeline/beam_yaml.h"

#include "control/pipeline/config.h"
#include "control/pipeline/yaml.h"
#include "dataplane/base/suggest.h"
#include "include/bounds.h"

#define STEP_KEYS "type", "name", "input", SIDE_INPUT, "config", "windowing", "resource_hints"
#define GROUP_KEYS                                                                                 \
    "type", "name", "input", "output", "transforms", "source", "sink", "extra_transforms",         \
        "windowing", "resource_hints"

/* The outputs that something refers to, under the name that a group knows them by. */
struct feed {
    const char *name;
    struct step_input *inputs;
    size_t count;
};

struct feeds {
    struct feed *list;
    size_t count;
};

/* A transform of a group. It is expanded when it is first referred to, so order does not matter. */
struct member {
    const struct node *spec;
    const char *label; /* its name, or else its type */
    bool chained;      /* its input is the member before it */
    bool expanding;
    bool expanded;
    size_t step;          /* if it is one */
    struct feed main;     /* no inputs if it is a group without a single output */
    struct feeds outputs; /* if it is a group */
};

/* A chain or a composite. */
struct group {
    struct graph *graph;
    struct config config;
    const char *prefix;
    struct feeds inputs;
    const struct node *source_windowing;
    struct member *members;
    size_t member_count;
};

static bool expand(struct group *group, struct member *member);

static const char *text_of(const struct node *map, const char *key)
{
    const struct node *value = node_get(map, key);
    return value ? value->text : "";
}

static bool is_group(const struct node *spec)
{
    return keys_include(KEYS("chain", "composite"), text_of(spec, "type"));
}

static struct config config_of(const struct group *group, const struct member *member)
{
    struct config config = config_within(&group->config, member->spec);
    config.step =
        *member->label ? arena_printf(config.arena, "%s%s", group->prefix, member->label) : NULL;
    return config;
}

static void feed_append(struct arena *arena, struct feed *feed, struct feed more)
{
    for (size_t i = 0; i < more.count; i++)
        ARENA_PUSH(arena, feed->inputs, feed->count, more.inputs[i]);
}

static void feed_append_as(struct arena *arena, struct feed *feed, const char *name,
                           struct feed more)
{
    feed_append(arena, feed, more);
    for (size_t i = feed->count - more.count; i < feed->count; i++)
        feed->inputs[i].name = name;
}

static struct feed feed_of_step(struct arena *arena, size_t step, const char *output,
                                const struct node *at)
{
    struct feed feed = {0};
    ARENA_PUSH(arena, feed.inputs, feed.count, ((struct step_input){step, output, at, "input"}));
    return feed;
}

static const struct feed *feed_named(const struct feeds *feeds, const char *name)
{
    for (size_t i = 0; i < feeds->count; i++)
        if (strcmp(feeds->list[i].name, name) == 0)
            return &feeds->list[i];
    return NULL;
}

static const char *unique_name(const struct graph *graph, struct arena *arena, const char *name)
{
    size_t namesakes = 0;
    for (size_t i = 0, length = strlen(name); i < graph->step_count; i++)
        namesakes += strncmp(graph->steps[i].name, name, length) == 0 &&
                     strchr("#", graph->steps[i].name[length]);
    return namesakes ? arena_printf(arena, "%s#%zu", name, namesakes + 1) : name;
}

static struct feed add_step(struct group *group, const struct config *config, struct step step,
                            struct feed input)
{
    struct graph *graph = group->graph;
    if (graph->step_count == MAX_OPERATORS || input.count > MAX_OPERATORS)
        config_fail(config, NULL, "a pipeline can have at most %d steps.", MAX_OPERATORS);
    step.name = unique_name(graph, config->arena, step.name);
    step.line = config->line;
    step.inputs = input.inputs;
    step.input_count = input.count;
    ARENA_PUSH(config->arena, graph->steps, graph->step_count, step);
    return feed_of_step(config->arena, graph->step_count - 1, NULL, config->map);
}

static struct feed add_windowing(struct group *group, const struct config *config,
                                 const struct node *windowing, struct feed input)
{
    struct node *type = node_new(config->arena, NODE_STRING, windowing->line);
    struct node *settings = node_new(config->arena, NODE_MAP, windowing->line);
    type->text = "WindowInto";
    node_add(config->arena, settings, windowing);
    const char *name = arena_printf(config->arena, "%s/WindowInto", config->step);
    return add_step(group, config, (struct step){.name = name, .type = type, .config = settings},
                    input);
}

/* Names come before types, as in Beam. Sets `*matches` to how many members it could mean. */
static struct member *find_member(struct group *group, struct str name, size_t *matches)
{
    struct member *found = NULL;
    *matches = 0;
    for (int by_type = 0; by_type <= 1 && !found; by_type++) {
        for (size_t i = 0; i < group->member_count; i++) {
            struct member *member = &group->members[i];
            if (str_equal(name, str_of(by_type ? text_of(member->spec, "type") : member->label))) {
                found = member;
                ++*matches;
            }
        }
    }
    return found;
}

static bool refuse_reference(const struct group *group, const struct config *config,
                             const struct node *at, struct str name)
{
    const char **names = ARENA_ARRAY(config->arena, const char *, group->member_count + 1);
    for (size_t i = 0; i < group->member_count; i++)
        names[i] = group->members[i].label;
    names[group->member_count] = NULL;
    const char *typed = arena_string(config->arena, name);
    return config_fail(config, at, "there is no step named '%s'. %s", typed,
                       config_alternatives(config->arena, typed, names));
}

/* `output` is NULL for the main one. */
static bool take_output(struct group *group, const struct config *config, struct member *member,
                        const char *output, const struct node *at, struct feed *feed)
{
    if (member->expanding)
        return config_fail(config, at, "reading from '%s' makes a cycle.", member->label);
    if (!expand(group, member))
        return false;
    const struct feed *found = output ? feed_named(&member->outputs, output) : &member->main;
    if (output && !is_group(member->spec))
        feed_append(config->arena, feed, feed_of_step(config->arena, member->step, output, at));
    else if (found && found->count)
        feed_append(config->arena, feed, *found);
    else
        return config_fail(config, at, "'%s' has no %s output. List its outputs under `output`.",
                           member->label, output ? output : "single");
    return true;
}

/* Adds what a reference, or a list or mapping of them, stands for. */
static bool resolve(struct group *group, const struct config *config, const struct node *reference,
                    struct feed *feed)
{
    for (size_t i = 0; i < reference->count; i++)
        if (!resolve(group, config, reference->items[i], feed))
            return false;
    if (!node_is_scalar(reference))
        return true;
    const struct feed *input = feed_named(&group->inputs, reference->text);
    if (input) {
        feed_append(config->arena, feed, *input);
        return true;
    }

    size_t matches;
    struct str name = str_of(reference->text);
    struct member *member = find_member(group, name, &matches);
    const char *dot = member ? NULL : strrchr(reference->text, '.');
    if (dot)
        member = find_member(group, name = str_between(name.ptr, dot), &matches);
    if (!member)
        return refuse_reference(group, config, reference, name);
    if (matches > 1)
        return config_fail(config, reference,
                           "'%.*s' could mean %zu steps. Give each its own `name`.", STR_ARGS(name),
                           matches);
    return take_output(group, config, member, dot ? dot + 1 : NULL, reference, feed);
}

/* One feed for each key of a mapping, or else one under the default name. */
static bool resolve_named(struct group *group, const struct config *config,
                          const struct node *references, const char *default_name,
                          struct feeds *feeds)
{
    bool named = references->kind == NODE_MAP;
    for (size_t i = 0; i < (named ? references->count : 1); i++) {
        const struct node *reference = named ? references->items[i] : references;
        struct feed feed = {.name = named ? reference->key : default_name};
        if (!resolve(group, config, reference, &feed))
            return false;
        ARENA_PUSH(config->arena, feeds->list, feeds->count, feed);
    }
    return true;
}

static bool find_inputs(struct group *group, struct member *member, const struct config *config,
                        struct feeds *inputs)
{
    const struct node *explicit = config_get(config, "input");
    bool says_none = explicit && !node_is_scalar(explicit) && !explicit->count;
    if (explicit && member->chained && !(says_none && member == group->members))
        return config_fail(
            config, explicit,
            "a step of a chain reads from the one before it. Remove `input`, or move "
            "the step to `extra_transforms`, or remove `type: chain`.");
    if (explicit)
        return says_none || resolve_named(group, config, explicit, "input", inputs);
    if (!member->chained || member == group->members) {
        *inputs = group->inputs;
        return true;
    }
    struct feed feed = {.name = "input"};
    if (!take_output(group, config, member - 1, NULL, member->spec, &feed))
        return false;
    ARENA_PUSH(config->arena, inputs->list, inputs->count, feed);
    return true;
}

/* Beam lets a step with no `config` hold its settings itself. */
static const struct node *settings_of(const struct config *config, bool takes_windowing)
{
    const struct node *given = config_get(config, "config");
    struct node *settings = node_new(config->arena, NODE_MAP, config->line);
    if (given && config_allow(config, KEYS(STEP_KEYS)) && config_within(config, given).map)
        for (size_t i = 0; i < given->count; i++)
            node_add(config->arena, settings, given->items[i]);

    for (size_t i = 0; i < config->map->count; i++) {
        const struct node *item = config->map->items[i];
        struct suggestion suggestion = {.typed = item->key};
        for (const char *const *key = KEYS(STEP_KEYS); *key; key++)
            suggestion_offer(&suggestion, *key);
        if (suggestion.best && strcmp(suggestion.best, item->key) != 0)
            config_fail(config, &(struct node){.line = item->key_line},
                        "unknown key '%s'. Did you mean '%s'?", item->key, suggestion.best);
        if (!suggestion.best || (takes_windowing && strcmp(item->key, "windowing") == 0))
            node_add(config->arena, settings, item);
    }
    return settings;
}

static bool expand_step(struct group *group, struct member *member, const struct config *config,
                        struct feeds inputs)
{
    bool is_window_into = strcmp(text_of(member->spec, "type"), "WindowInto") == 0;
    struct step step = {.name = config->step, .config = settings_of(config, is_window_into)};
    step.type = config_require(config, "type", "Filter");
    if (!config_ok(config))
        return false;

    const struct node *windowing = is_window_into ? NULL : config_get(config, "windowing");
    struct feed input = {0};
    for (const struct feed *in = inputs.list; in < inputs.list + inputs.count; in++)
        feed_append_as(config->arena, &input, in->name,
                       windowing ? add_windowing(group, config, windowing, *in) : *in);
    const struct node *reference = config_get(config, SIDE_INPUT);
    struct feed side = {0};
    if (reference && !resolve(group, config, reference, &side))
        return false;
    feed_append_as(config->arena, &input, SIDE_INPUT, side);
    member->main = add_step(group, config, step, input);
    member->step = member->main.inputs->step;
    if (!input.count && (windowing || group->source_windowing))
        member->main = add_windowing(group, config, windowing ? windowing : group->source_windowing,
                                     member->main);
    return config_ok(config);
}

static void add_members(struct group *group, const char *key, bool is_list, bool chained)
{
    const struct node *specs = config_get(&group->config, key);
    if (specs && is_list && specs->kind != NODE_LIST) {
        config_fail(&group->config, specs, "`%s` should be a list. Start each step with `- type:`.",
                    key);
        return;
    }
    for (size_t i = 0; specs && i < (is_list ? specs->count : 1); i++) {
        const struct node *spec = is_list ? specs->items[i] : specs;
        if (spec->kind != NODE_MAP)
            config_fail(&group->config, spec,
                        "a step should be a mapping, as in `- type: Filter`.");
        const char *label = text_of(spec, node_get(spec, "name") ? "name" : "type");
        struct member member = {.spec = spec, .label = label, .chained = chained};
        ARENA_PUSH(group->config.arena, group->members, group->member_count, member);
    }
}

/* As in Beam, a composite in which no step names an input is a chain. */
static bool is_chain(const struct node *spec)
{
    const struct node *transforms = node_get(spec, "transforms");
    bool wired = node_get(node_get(spec, "sink"), "input") != NULL;
    for (size_t i = 0; transforms && i < transforms->count; i++)
        wired |= node_get(transforms->items[i], "input") != NULL;
    return !wired || strcmp(text_of(spec, "type"), "chain") == 0;
}

static bool expand_group(struct group *group, struct member *as)
{
    const struct config *config = &group->config;
    if (!config_allow(config, KEYS(GROUP_KEYS)))
        return false;
    bool chain = is_chain(config->map);
    add_members(group, "source", false, chain);
    add_members(group, "transforms", true, chain);
    add_members(group, "sink", false, chain);
    size_t chain_length = chain ? group->member_count : 0;
    add_members(group, "extra_transforms", true, false);
    if (!group->member_count)
        return config_fail(config, NULL, "there are no steps. List them under `transforms`.");

    const struct node *windowing = config_get(config, "windowing");
    if (windowing)
        group->source_windowing = windowing;
    for (struct feed *in = group->inputs.list;
         windowing && in < group->inputs.list + group->inputs.count; in++) {
        const char *name = in->name;
        *in = add_windowing(group, config, windowing, *in);
        in->name = name;
    }
    for (size_t i = 0; i < group->member_count; i++)
        if (!config_ok(config) || !expand(group, &group->members[i]))
            return false;

    const struct node *outputs = config_get(config, "output");
    if (outputs && !resolve_named(group, config, outputs, "output", &as->outputs))
        return false;
    if (as->outputs.count == 1)
        as->main = as->outputs.list[0];
    else if (!outputs && chain_length)
        as->main = group->members[chain_length - 1].main;
    return true;
}

static bool expand(struct group *group, struct member *member)
{
    if (member->expanded)
        return true;
    struct config config = config_of(group, member);
    struct feeds inputs = {0};
    member->expanding = true;
    bool ok = find_inputs(group, member, &config, &inputs);
    if (ok && is_group(member->spec)) {
        struct group inner = {
            .graph = group->graph,
            .config = config,
            .prefix = arena_printf(config.arena, "%s/", config.step),
            .inputs = {arena_copy(config.arena, inputs.list, inputs.count * sizeof *inputs.list),
                       inputs.count},
            .source_windowing = group->source_windowing,
        };
        ok = expand_group(&inner, member);
    } else if (ok) {
        ok = expand_step(group, member, &config, inputs);
    }
    member->expanding = false;
    member->expanded = true;
    return ok;
}

bool beam_yaml_load(struct arena *arena, const char *path, struct graph *graph, struct error *error)
{
    *graph = (struct graph){.file = path};
    const struct node *root = yaml_load(arena, path, error);
    if (!root)
        return false;
    struct config file = {.arena = arena, .error = error, .file = path, .map = root, .line = 1};
    if (root->kind != NODE_MAP || node_get(root, "transforms"))
        return config_fail(
            &file, NULL,
            "a pipeline file starts with `pipeline:`, and lists its `transforms` under that.");
    /* A key that starts with a dot or `x-` is only there to hold an anchor. */
    struct node *sections = node_new(arena, NODE_MAP, 1);
    for (size_t i = 0; i < root->count; i++)
        if (root->items[i]->key[0] != '.' && strncmp(root->items[i]->key, "x-", 2) != 0)
            node_add(arena, sections, root->items[i]);
    file.map = sections;
    config_allow(&file, KEYS("pipeline", "options", "tests", "template"));

    struct group group = {.graph = graph, .prefix = ""};
    group.config =
        config_within(&file, config_require(&file, "pipeline", "{type: chain, transforms: [...]}"));
    config_choice(&group.config, "type", KEYS("chain", "composite"), 0);
    return config_ok(&file) && expand_group(&group, &(struct member){0});
}
