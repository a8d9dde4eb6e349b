#include "control/plan/shards.h"

#include <dirent.h>
#include <fnmatch.h>

#define FIVE_DIGITS "[0-9][0-9][0-9][0-9][0-9]"
#define NUMBERING_LENGTH (sizeof "-00000-of-00000" - 1)

const char *shard_path(struct arena *arena, const FileSink *sink, const char *stamp, uint32_t shard,
                       uint32_t count)
{
    return arena_printf(arena, "%s/%s%s%s-%05u-of-%05u%s", sink->folder, sink->prefix,
                        stamp ? "-" : "", stamp ? stamp : "", shard, count, sink->suffix);
}

struct paths folder_find(struct arena *arena, const char *folder, const char *name_prefix)
{
    struct paths found = {0};
    DIR *entries = opendir(folder);
    if (!entries)
        return found;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (entry->d_type != DT_DIR && str_starts_with(str_of(entry->d_name), str_of(name_prefix)))
            ARENA_PUSH(arena, found.list, found.count,
                       arena_printf(arena, "%s/%s", folder, entry->d_name));
    closedir(entries);
    return found;
}

struct paths shards_existing(struct arena *arena, const FileSink *sink)
{
    struct paths candidates = folder_find(arena, sink->folder, sink->prefix);
    struct paths shards = {0};
    for (size_t i = 0; i < candidates.count; i++) {
        const char *rest = candidates.list[i] + strlen(sink->folder) + 1 + strlen(sink->prefix);
        if (fnmatch("-" FIVE_DIGITS "-of-" FIVE_DIGITS "*", rest, 0) == 0 &&
            strcmp(rest + NUMBERING_LENGTH, sink->suffix) == 0)
            ARENA_PUSH(arena, shards.list, shards.count, candidates.list[i]);
    }
    return shards;
}
