#include "control/job/replacement.h"

#include "control/job/files.h"
#include "control/plan/shards.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char *list_path(struct arena *arena, const FileSink *sink, const char *state_folder)
{
    const char *key = arena_printf(arena, "%s/%s/%s", sink->folder, sink->prefix, sink->suffix);
    return arena_printf(arena, "%s/destinations-%016lx", state_folder,
                        (uint64_t)XXH3_64bits(key, strlen(key)));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool holds(const Destinations *list, const char *name)
{
    return list && list->n_names &&
           bsearch(&name, list->names, list->n_names, sizeof(void *), by_text);
}

bool replace_earlier(const FileSink *sink, const char **written, size_t count,
                     const char *state_folder, struct commit *commit, struct error *error)
{
    struct arena *arena = &commit->arena;
    Destinations now = DESTINATIONS__INIT, *before = NULL;
    now.names = (char **)written;
    now.n_names = count;
    bool chosen = sink_has_destinations(sink);
    if (chosen) {
        const char *path = list_path(arena, sink, state_folder);
        const char *draft = arena_printf(arena, "%s.new", path);
        before = message_read(path, &destinations__descriptor, error);
        if (!error_is_set(error) && message_write(draft, &now.base, error))
            commit_rename(commit, draft, path);
    }
    struct shards earlier = shards_existing(arena, sink);
    for (const struct shard *shard = earlier.list; shard < earlier.list + earlier.count; shard++)
        if (!chosen || holds(&now, shard->destination) || holds(before, shard->destination))
            commit_remove(commit, shard->path);
    if (before)
        destinations__free_unpacked(before, NULL);
    return !error_is_set(error);
}
