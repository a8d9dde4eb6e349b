/* JSON Schema to the rules that the dataplane checks values against. */
#pragma once

#include "control/pipeline/config.h"
#include "include/rows.pb-c.h"
#include "include/type.pb-c.h"

#define KIND_BIT(kind) (1U << (kind))

/* An ALL_OF, with a rule or more for each keyword. Never NULL, even after a mistake. */
Rule *rules_of_schema(const struct config *config, const struct node *schema);
