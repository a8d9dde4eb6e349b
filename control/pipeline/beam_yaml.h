/* Beam YAML's chains, composites and references, flattened into a graph. */
#pragma once

#include "control/pipeline/graph.h"
#include "dataplane/base/error.h"

bool beam_yaml_load(struct arena *arena, const char *path, struct graph *graph,
                    struct error *error);
