#include "dataplane/storage/pattern.h"

#include <fnmatch.h>
#include <fts.h>
#include <glob.h>

static bool matches_deeply(struct arena *arena, const char *pattern, const char *path)
{
    const char *deep = strstr(pattern, "**");
    if (!deep)
        return fnmatch(pattern, path, FNM_PATHNAME | FNM_PERIOD) == 0;
    int before = (int)(deep - pattern);
    size_t slashes = 0;
    for (const char *c = path; *c; c++)
        slashes += *c == '/';
    const char *folders = "";
    for (size_t i = 0; i <= slashes; i++, folders = arena_printf(arena, "%s*/", folders)) {
        const char *rest = deep[2] == '/' ? deep + 3 : deep + 1;
        if (matches_deeply(arena, arena_printf(arena, "%.*s%s%s", before, pattern, folders, rest),
                           path))
            return true;
    }
    return false;
}

bool pattern_matches(const char *pattern, const char *path)
{
    struct arena arena = {0};
    bool matches = matches_deeply(&arena, pattern, path);
    arena_free(&arena);
    return matches;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static struct paths find_deeply(struct arena *arena, const char *pattern, struct error *error)
{
    struct paths found = {0};
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?["));
    char *root = slash ? arena_string(arena, str_between(pattern, slash + 1)) : ".";
    FTS *tree = fts_open((char *[]){root, NULL}, FTS_LOGICAL, by_name);
    struct arena scratch = {0};
    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        const char *path = entry->fts_path + (slash ? 0 : MIN(2, entry->fts_pathlen));
        if (entry->fts_info == FTS_DNR)
            error_set(error, "cannot list %s: %s", path, strerror(entry->fts_errno));
        else if (entry->fts_info == FTS_F && matches_deeply(&scratch, pattern, path))
            ARENA_PUSH(arena, found.list, found.count, arena_string(arena, str_of(path)));
        arena_rewind(&scratch, (struct arena_mark){0});
    }
    arena_free(&scratch);
    if (tree)
        fts_close(tree);
    return found;
}

struct paths pattern_find(struct arena *arena, const char *pattern, struct error *error)
{
    if (strstr(pattern, "**"))
        return find_deeply(arena, pattern, error);
    struct paths found = {0};
    glob_t names = {0};
    glob(pattern, 0, NULL, &names);
    for (size_t i = 0; i < names.gl_pathc; i++)
        ARENA_PUSH(arena, found.list, found.count, arena_string(arena, str_of(names.gl_pathv[i])));
    globfree(&names);
    return found;
}
