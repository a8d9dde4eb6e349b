#include "control/plan/shards.h"

#include <glob.h>
#include <regex.h>

#include "dataplane/base/buffer.h"

#define TIME_PATTERN "-[0-9]{4,5}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\\.[0-9]{6})?"
#define WINDOW_PATTERN TIME_PATTERN TIME_PATTERN "(-pane-[0-9]+)?"
#define NUMBERING_PATTERN "-[0-9]{5,}-of-[0-9]{5,}$"

const char *shard_path(struct arena *arena, const FileSink *sink, const char *stem, uint32_t shard,
                       uint32_t count)
{
    return arena_printf(arena, "%s/%s-%05u-of-%05u%s", sink->folder, stem, shard, count,
                        sink->suffix);
}

static void put_literal(struct buffer *pattern, const char *text)
{
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            buffer_put(pattern, '\\');
        buffer_put(pattern, *text);
    }
}

static void find_candidates(const FileSink *sink, glob_t *found)
{
    struct buffer pattern = {0};
    put_literal(&pattern, sink->folder);
    buffer_put(&pattern, '/');
    if (!sink->n_parts)
        put_literal(&pattern, sink->prefix);
    for (size_t i = 0; i < sink->n_parts; i++) {
        const NamePart *part = sink->parts[i];
        if (part->kind == NAME_PART_KIND__NAME_TEXT)
            put_literal(&pattern, part->text);
        else
            buffer_put(&pattern, '*');
    }
    buffer_append(&pattern, STR("-*-of-*"));
    put_literal(&pattern, sink->suffix);
    buffer_put(&pattern, '\0');
    glob(pattern.data, GLOB_NOSORT | GLOB_MARK, NULL, found);
    buffer_free(&pattern);
}

/* glob() may spell the folder otherwise than the sink does, so the name is found from the end. */
static const char *within_folder(const FileSink *sink, const char *path)
{
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; i < sink->n_parts; i++)
        for (const char *c = sink->parts[i]->text; (c = strchr(c, '/')); c++)
            if (sink->parts[i]->kind == NAME_PART_KIND__NAME_TEXT)
                slash = memrchr(path, '/', (size_t)(slash - path));
    return slash + 1;
}

struct shards shards_existing(struct arena *arena, const FileSink *sink)
{
    struct shards shards = {0};
    glob_t found = {0};
    find_candidates(sink, &found);
    regex_t ending;
    int status =
        regcomp(&ending, sink->windowed ? WINDOW_PATTERN NUMBERING_PATTERN : NUMBERING_PATTERN,
                REG_EXTENDED);
    ASSERT(status == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (str_ends_with(str_of(found.gl_pathv[i]), STR("/")))
            continue;
        const char *file = within_folder(sink, found.gl_pathv[i]);
        char *name = arena_string(arena, (struct str){file, strlen(file) - strlen(sink->suffix)});
        regmatch_t match;
        if (regexec(&ending, name, 1, &match, 0) != 0)
            continue;
        name[match.rm_so] = '\0';
        if (sink_has_destinations(sink) || strcmp(name, sink->prefix) == 0)
            ARENA_PUSH(arena, shards.list, shards.count,
                       ((struct shard){arena_printf(arena, "%s/%s", sink->folder, file), name}));
    }
    regfree(&ending);
    globfree(&found);
    return shards;
}
