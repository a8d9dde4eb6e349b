/* Which earlier files a bounded sink's output replaces. */
#pragma once

#include "control/job/commit.h"
#include "include/plan.pb-c.h"

/*
 * Adds their removal to the commit. A name like `out/{key}` fits other jobs' files too, so only
 * those go whose destination this run has written, or the job's last: the state folder keeps a
 * list. `written` is in the order of strcmp().
 */
bool replace_earlier(const FileSink *sink, const char **written, size_t count,
                     const char *state_folder, struct commit *commit, struct error *error);
