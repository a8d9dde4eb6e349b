#include "control/plan/feedback.h"

#include <limits.h>

#include "dataplane/storage/pattern.h"

const char *resolved_folder(struct arena *arena, const char *folder)
{
    char resolved[PATH_MAX];
    if (realpath(*folder ? folder : "/", resolved))
        return arena_string(arena, str_of(resolved));
    const char *slash = strrchr(folder, '/');
    if (strcmp(folder, ".") == 0 || !*folder)
        return folder;
    const char *parent =
        resolved_folder(arena, slash ? arena_string(arena, str_between(folder, slash)) : ".");
    const char *name = slash ? slash + 1 : folder;
    return *name && strcmp(name, ".") != 0 ? arena_printf(arena, "%s/%s", parent, name) : parent;
}

static const char *resolved_pattern(struct arena *arena, const char *pattern)
{
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?["));
    const char *folder = slash ? arena_string(arena, str_between(pattern, slash)) : ".";
    return arena_printf(arena, "%s/%s", resolved_folder(arena, folder),
                        slash ? slash + 1 : pattern);
}

const char *pattern_watching(struct arena *arena, const Operator *op, const char *folder,
                             const char *outline)
{
    if (op->kind_case != OPERATOR__KIND_FILE_SOURCE)
        return NULL;
    const char *path = arena_printf(arena, "%s/%s", resolved_folder(arena, folder), outline);
    for (size_t i = 0; i < op->file_source->n_watched; i++)
        if (pattern_can_match(resolved_pattern(arena, op->file_source->watched[i]), path))
            return op->file_source->watched[i];
    return NULL;
}
