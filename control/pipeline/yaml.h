/* YAML (and so JSON) to nodes, with scalars typed as Beam's own loader types them. */
#pragma once

#include "control/pipeline/node.h"
#include "dataplane/base/error.h"

/* `file` is for messages, and the text begins on its line `first_line`. */
const struct node *yaml_parse(struct arena *arena, struct str text, const char *file,
                              uint32_t first_line, struct error *error);

const struct node *yaml_load(struct arena *arena, const char *path, struct error *error);
