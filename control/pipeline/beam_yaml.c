#include "control/pipeline/beam_yaml.h"

#include "control/pipeline/group.h"
#include "control/pipeline/yaml.h"

bool beam_yaml_read(struct arena *arena, const char *path, struct config *sections,
                    struct error *error)
{
    const struct node *root = yaml_load(arena, path, error);
    if (!root)
        return false;
    struct config file = {.arena = arena, .error = error, .file = path, .map = root, .line = 1};
    if (root->kind != NODE_MAP || node_get(root, "transforms"))
        return config_fail(
            &file, NULL,
            "a pipeline file starts with `pipeline:`, and lists its `transforms` under that.");
    /* A key that starts with a dot or `x-` is only there to hold an anchor. */
    struct node *known = node_new(arena, NODE_MAP, 1);
    for (size_t i = 0; i < root->count; i++)
        if (root->items[i]->key[0] != '.' && strncmp(root->items[i]->key, "x-", 2) != 0)
            node_add(arena, known, root->items[i]);
    file.map = known;
    if (config_get(&file, "providers"))
        return config_fail(&file, config_get(&file, "providers"),
                           "Millrace has no `providers`. Write their transforms out in the "
                           "pipeline, as chains or composites.");
    config_allow(&file, KEYS("pipeline", "options", "tests", "template"));

    *sections = file;
    return config_ok(&file);
}

bool beam_yaml_open(const struct config *sections, struct graph *graph, struct group *pipeline)
{
    *graph = (struct graph){.file = sections->file};
    *pipeline = (struct group){.graph = graph, .prefix = ""};
    pipeline->config = config_within(
        sections, config_require(sections, "pipeline", "{type: chain, transforms: [...]}"));
    config_choice(&pipeline->config, "type", KEYS("chain", "composite"), 0);
    return config_ok(sections) && group_open(pipeline);
}

bool beam_yaml_load(struct arena *arena, const char *path, struct graph *graph, struct error *error)
{
    struct config sections = {.error = error};
    struct group pipeline;
    return beam_yaml_read(arena, path, &sections, error) &&
           beam_yaml_open(&sections, graph, &pipeline) &&
           group_expand(&pipeline, &(struct outlets){0});
}
