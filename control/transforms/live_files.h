/* Sources whose files are yet to come: a watched pattern, and a followed file. */
#pragma once

#include "control/plan/planning.h"

/* Reads `watch`. Returns whether the source is of either kind, and if so has planned its files. */
bool live_files_plan(struct planning *p, FileSource *source);

/*
 * For a step that must infer its schema: lists in `files` what such a source has so far. If the
 * job is to run, waits until that is something. Does nothing for any other source.
 */
void live_files_await(struct planning *p, FileSource *source);
