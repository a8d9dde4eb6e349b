/* Settings as JSON text, for the dataplane to read as it reads any other. */
#pragma once

#include "control/pipeline/config.h"

char *node_as_json(const struct config *config, const struct node *node);
char *name_as_json(const struct config *config, const char *name);

/* The list `elements`, an object on each line. As in Beam, a plain value is the field `element`. */
struct str elements_as_json(const struct config *config);
