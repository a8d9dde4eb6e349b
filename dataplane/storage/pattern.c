#include "dataplane/storage/pattern.h"

#include <fnmatch.h>
#include <fts.h>
#include <glob.h>
#include <string.h>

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

/* The length of what matches one character. */
static size_t token_length(const char *pattern)
{
    if (*pattern == '\\' && pattern[1])
        return 2;
    const char *set = pattern + 1 + (pattern[1] == '!' || pattern[1] == '^');
    const char *close = *pattern == '[' && *set ? strchr(set + 1, ']') : NULL;
    return close ? (size_t)(close + 1 - pattern) : 1;
}

static bool token_matches(const char *pattern, char c)
{
    char *token = strndupa(pattern, token_length(pattern));
    return fnmatch(token, (char[]){c, '\0'}, FNM_PATHNAME) == 0;
}

static bool token_fills(const char *pattern, char gap)
{
    if (gap == ANY_TEXT)
        return *pattern != '/';
    for (int digit = '0'; digit <= '9'; digit++)
        if (token_matches(pattern, (char)digit))
            return true;
    return false;
}

static bool meets(const char *pattern, const char *outline, bool starts_name)
{
    if (starts_name && *outline == '.' && *pattern != '.' && strncmp(pattern, "**/", 3) != 0)
        return false;
    if (pattern[0] == '*' && pattern[1] == '*') {
        const char *slash = strchr(outline, '/');
        return meets(pattern + (pattern[2] == '/' ? 3 : 1), outline, starts_name) ||
               (slash && !(starts_name && *outline == '.') && meets(pattern, slash + 1, true));
    }
    if (*outline == ANY_TEXT || *outline == ANY_DIGITS)
        return meets(pattern, outline + 1, false) ||
               (*pattern && token_fills(pattern, *outline) &&
                meets(pattern + token_length(pattern), outline, false));
    if (*pattern == '*')
        return meets(pattern + 1, outline, false) ||
               (*outline && *outline != '/' && meets(pattern, outline + 1, false));
    if (!*pattern || !*outline)
        return *pattern == *outline;
    return token_matches(pattern, *outline) &&
           meets(pattern + token_length(pattern), outline + 1, *outline == '/');
}

bool pattern_can_match(const char *pattern, const char *outline)
{
    return meets(pattern, outline, true);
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
