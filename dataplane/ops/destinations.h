/* The names that rows choose for their files. */
#pragma once

#include "dataplane/data/batch.h"
#include "include/plan.pb-c.h"

/*
 * Each row's destination, as a path within the sink's folder. Different values always give
 * different names, and none is hidden or leads elsewhere. A name that is too long fails its row.
 */
struct str *destinations_of(const FileSink *sink, const struct batch *batch, struct buffer *storage,
                            struct faults *faults);

/* What a windowed write puts after the destination: "-START-END", and "-pane-N" unless negative. */
char *window_label(struct arena *arena, int64_t start, int64_t end, int64_t pane);
