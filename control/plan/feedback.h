/* Telling whether a job would write files where it watches for them. */
#pragma once

#include "dataplane/base/arena.h"
#include "include/plan.pb-c.h"

/* One spelling for a folder that may not exist yet. */
const char *resolved_folder(struct arena *arena, const char *folder);

/* The operator's pattern that could find a file with this outline in the folder, or NULL. */
const char *pattern_watching(struct arena *arena, const Operator *op, const char *folder,
                             const char *outline);
