/* Working on JSON that is kept as text. All of it must be valid and padded. */
#pragma once

#include "dataplane/base/arena.h"

/* The value without white space and with the fewest escapes, so that equal values look alike. */
struct str json_canonical(struct arena *arena, struct str value);

/* The text of an object's last member of that name, or an empty view. */
struct str json_find_member(struct arena *arena, struct str object, struct str name);
