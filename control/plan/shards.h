/* The names of a file sink's output, and finding the files that already have them. */
#pragma once

#include "dataplane/base/arena.h"
#include "include/plan.pb-c.h"

/* FOLDER/PREFIX[-STAMP]-00000-of-00002SUFFIX. Only a stream's files have a stamp. */
const char *shard_path(struct arena *arena, const FileSink *sink, const char *stamp, uint32_t shard,
                       uint32_t count);

struct paths {
    const char **list;
    size_t count;
};

/* The files that a bounded run of this sink would replace. */
struct paths shards_existing(struct arena *arena, const FileSink *sink);

struct paths folder_find(struct arena *arena, const char *folder, const char *name_prefix);
