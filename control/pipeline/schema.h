/* JSON Schema to types, by Beam's rules. */
#pragma once

#include "control/pipeline/config.h"
#include "dataplane/data/type.h"

/* Any type, from a mapping or from just the type's name. */
const Type *schema_type(const struct config *config, const struct node *schema);

/* A row, from a mapping or from a string that holds one as JSON. */
const Type *schema_row(const struct config *config, const struct node *schema);
