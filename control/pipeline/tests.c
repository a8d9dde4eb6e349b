#include "control/pipeline/tests.h"

#include "control/pipeline/beam_yaml.h"

#define EXAMPLE "[{name: STEP, elements: [{id: 1}]}]"

/* An item of one of a test's lists: some rows, and the step that they are for. */
struct item {
    struct config config; /* its `step` names the step that stands for it */
    const struct node *reference;
    struct member *member;
    const char *output;
    struct node *settings;
};

static const struct node *list_at(const struct config *config, const char *key)
{
    const struct node *list = config_get(config, key);
    if (list && list->kind == NODE_LIST)
        return list;
    if (list)
        config_fail(config, list, "`%s` should be a list. Start each item with `- name:`.", key);
    return node_new(config->arena, NODE_LIST, config->line);
}

static bool read_item(struct group *pipeline, const struct config *test, const char *key,
                      const struct node *spec, struct item *item)
{
    struct config *config = &item->config;
    *config = config_within(test, spec);
    config_allow(config, KEYS("name", "elements"));
    item->reference = config_require(config, "name", "Filter");
    const struct node *elements = config_require(config, "elements", "[{id: 1}, {id: 2}]");
    if (!config_string(config, "name", NULL) || !config_ok(config) ||
        !(item->member = group_find(pipeline, config, item->reference, &item->output)))
        return false;
    config->step = arena_printf(config->arena, "%s[%s]", key, item->reference->text);
    item->settings = node_new(config->arena, NODE_MAP, spec->line);
    node_add(config->arena, item->settings, elements);
    return true;
}

static struct feed add_mock(struct group *pipeline, const struct item *item, const char *name)
{
    struct feed mock =
        group_add_step(pipeline, &item->config, "Create", item->settings, (struct feed){0});
    mock.name = name;
    return mock;
}

static bool names_a_step(const struct item *item)
{
    return !item->output ||
           config_fail(&item->config, item->reference, "this should name a step, not an output.");
}

static bool mock_input(struct group *pipeline, const struct item *item)
{
    struct feeds *inputs = &item->member->mocked_inputs;
    ARENA_PUSH(item->config.arena, inputs->list, inputs->count, add_mock(pipeline, item, "input"));
    return names_a_step(item);
}

static bool mock_output(struct group *pipeline, const struct item *item)
{
    struct outlets *outlets = &item->member->outlets;
    struct feed mock = add_mock(pipeline, item, item->output);
    item->member->mocked = true;
    if (item->output)
        ARENA_PUSH(item->config.arena, outlets->named.list, outlets->named.count, mock);
    else
        outlets->main = mock;
    return true;
}

static bool expect_output(struct group *pipeline, const struct item *item)
{
    struct feed rows = {0};
    return group_resolve(pipeline, &item->config, item->reference, &rows) &&
           group_add_step(pipeline, &item->config, "AssertEqual", item->settings, rows).count;
}

static bool expect_input(struct group *pipeline, const struct item *item)
{
    struct feed rows = {0};
    if (!names_a_step(item) || !group_resolve_inputs(pipeline, item->member, &rows))
        return false;
    if (!rows.count)
        return config_fail(&item->config, item->reference,
                           "'%s' has no input. List it under `expected_outputs`.",
                           item->member->label);
    return group_add_step(pipeline, &item->config, "AssertEqual", item->settings, rows).count;
}

/* A composite is expanded whole, so this is what keeps its sinks from writing. */
static void keep_only_needed(struct arena *arena, struct graph *graph, bool *needed)
{
    for (size_t i = graph->step_count; i--;)
        for (size_t j = 0; needed[i] && j < graph->steps[i].input_count; j++)
            needed[graph->steps[i].inputs[j].step] = true;

    size_t *places = ARENA_ARRAY(arena, size_t, graph->step_count);
    size_t count = 0;
    for (size_t i = 0; i < graph->step_count; i++) {
        if (!needed[i])
            continue;
        struct step step = graph->steps[i];
        if (step.input_count)
            step.inputs = arena_copy(arena, step.inputs, step.input_count * sizeof *step.inputs);
        for (size_t j = 0; j < step.input_count; j++)
            step.inputs[j].step = places[step.inputs[j].step];
        graph->steps[places[i] = count++] = step;
    }
    graph->step_count = count;
    graph->partial = true;
}

/* By its type, by its name, or by that of a composite that holds it. */
static bool is_allowed(const struct step *source, const struct node *allowed)
{
    for (size_t i = 0; i < allowed->count; i++) {
        struct str name = str_of(allowed->items[i]->text);
        if (str_equal(name, str_of(source->type->text)) ||
            (str_starts_with(str_of(source->name), name) && strchr("/", source->name[name.len])))
            return true;
    }
    return strcmp(source->type->text, "Create") == 0;
}

static bool check_sources(const struct config *test, const struct graph *graph)
{
    const struct node *allowed = config_list(test, "allowed_sources");
    for (const struct step *step = graph->steps; step < graph->steps + graph->step_count; step++)
        if (!step->input_count && !is_allowed(step, allowed))
            return config_fail(test, NULL,
                               "this test would read from '%s'. Give that step's rows under "
                               "`mock_outputs`, or list it under `allowed_sources`.",
                               step->name);
    return config_ok(test);
}

static bool build_test(const struct config *sections, const struct config *test,
                       struct graph *graph)
{
    /* Mocks come first, since an expectation expands whatever it reads. */
    static const struct {
        const char *key;
        bool (*add)(struct group *pipeline, const struct item *item);
        bool expects;
    } lists[] = {
        {"mock_inputs", mock_input, false},
        {"mock_outputs", mock_output, false},
        {"expected_inputs", expect_input, true},
        {"expected_outputs", expect_output, true},
    };
    struct group pipeline;
    if (!config_allow(test, KEYS("name", "mock_inputs", "mock_outputs", "expected_inputs",
                                 "expected_outputs", "allowed_sources")) ||
        !beam_yaml_open(sections, graph, &pipeline))
        return false;

    size_t *checks = NULL, check_count = 0;
    for (size_t i = 0; i < LENGTH_OF(lists); i++) {
        const struct node *specs = list_at(test, lists[i].key);
        for (size_t j = 0; j < specs->count; j++) {
            struct item item;
            if (!read_item(&pipeline, test, lists[i].key, specs->items[j], &item) ||
                !lists[i].add(&pipeline, &item))
                return false;
            if (lists[i].expects)
                ARENA_PUSH(test->arena, checks, check_count, graph->step_count - 1);
        }
    }
    if (!check_count)
        return config_fail(test, NULL,
                           "this test expects nothing. Add `expected_outputs: " EXAMPLE
                           "`, or `expected_inputs`.");
    bool *needed = arena_zalloc(test->arena, graph->step_count);
    for (size_t i = 0; i < check_count; i++)
        needed[checks[i]] = true;
    keep_only_needed(test->arena, graph, needed);
    return check_sources(test, graph);
}

bool tests_load(struct arena *arena, const char *path, struct pipeline_test **tests, size_t *count,
                struct error *error)
{
    struct config sections;
    if (!beam_yaml_read(arena, path, &sections, error))
        return false;
    const struct node *specs = list_at(&sections, "tests");
    if (!specs->count)
        return config_fail(&sections, NULL,
                           "there are no tests. Add some, as in `tests: [{mock_outputs: " EXAMPLE
                           ", expected_outputs: " EXAMPLE "}]`.");
    *count = specs->count;
    *tests = ARENA_ARRAY(arena, struct pipeline_test, specs->count);
    for (size_t i = 0; i < specs->count; i++) {
        struct config config = config_within(&sections, specs->items[i]);
        struct pipeline_test *test = &(*tests)[i];
        test->name = config_string(&config, "name", arena_printf(arena, "test %zu", i + 1));
        test->line = config.line;
        if (!build_test(&sections, &config, &test->graph))
            return false;
    }
    return true;
}
