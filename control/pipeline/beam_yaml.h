/* Beam YAML's chains, composites and references, flattened into a graph. */
#pragma once

#include "control/pipeline/group.h"
#include "dataplane/base/error.h"

bool beam_yaml_load(struct arena *arena, const char *path, struct graph *graph,
                    struct error *error);

/* Its first two parts: the file's top-level keys, then its pipeline, with nothing yet expanded. */
bool beam_yaml_read(struct arena *arena, const char *path, struct config *sections,
                    struct error *error);
bool beam_yaml_open(const struct config *sections, struct graph *graph, struct group *pipeline);
