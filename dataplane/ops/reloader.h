/*
 * Refreshing a side input when its files change.
 *
 * A helper thread runs the side input's branch again as a small job of its own, so the workers do
 * none of the work, and a failure ends only that job.
 */
#pragma once

#include "dataplane/runtime/op.h"

struct reloader;

/* Notes the state of the files, so make it before they are first read. */
struct reloader *reloader_new(struct op *side_input);

/* Once, after the first load has been published. */
void reloader_start(struct reloader *self);

/* Abandons a refresh that is under way. Takes NULL too. */
void reloader_free(struct reloader *self);
