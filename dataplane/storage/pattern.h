/* Patterns for paths: `*`, `?`, `[...]`, and `**` for any number of folders, none included. */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/error.h"

struct paths {
    const char **list;
    size_t count;
};

/* No wildcard matches the dot that starts a hidden name. */
bool pattern_matches(const char *pattern, const char *path);

/* In the order of their names. A folder that cannot be listed is an error, and is passed over. */
struct paths pattern_find(struct arena *arena, const char *pattern, struct error *error);
