/* The names of a file sink's output, and finding the files that already have them. */
#pragma once

#include "dataplane/base/arena.h"
#include "include/plan.pb-c.h"

/* FOLDER/STEM-00000-of-00002SUFFIX. The stem is the destination, then any window and stamp. */
const char *shard_path(struct arena *arena, const FileSink *sink, const char *stem, uint32_t shard,
                       uint32_t count);

struct shard {
    const char *path;
    const char *destination;
};

struct shards {
    struct shard *list;
    size_t count;
};

/* The files with names that a bounded run of this sink could give. */
struct shards shards_existing(struct arena *arena, const FileSink *sink);

/* Whether rows choose among several destinations. */
static inline bool sink_has_destinations(const FileSink *sink)
{
    return sink->n_parts > 1 ||
           (sink->n_parts && sink->parts[0]->kind != NAME_PART_KIND__NAME_TEXT);
}
