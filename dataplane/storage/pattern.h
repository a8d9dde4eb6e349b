/* Patterns for paths: `*`, `?`, `[...]`, and `**` for any number of folders, none included. */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/error.h"

struct paths {
    const char **list;
    size_t count;
};

/* In the outline of a path, these stand for a part of a name that is not known yet. */
#define ANY_TEXT '\1'
#define ANY_DIGITS '\2'

/* Whether it matches some path with this outline. No wildcard matches a hidden name's dot. */
bool pattern_can_match(const char *pattern, const char *outline);

/* In the order of their names. A folder that cannot be listed is an error, and is passed over. */
struct paths pattern_find(struct arena *arena, const char *pattern, struct error *error);
