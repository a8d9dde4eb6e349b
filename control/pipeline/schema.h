/* JSON Schema to types, by Beam's rules. */
#pragma once

#include "control/pipeline/config.h"
#include "dataplane/data/type.h"

/* Any type, from a mapping or from just the type's name. */
const Type *schema_type(const struct config *config, const struct node *schema);

/* The schema itself, or the one that it holds as JSON if it is a string. NULL after a mistake. */
const struct node *schema_parse(const struct config *config, const struct node *schema);

/* A row, from either. */
const Type *schema_row(const struct config *config, const struct node *schema);
