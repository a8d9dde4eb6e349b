#include "control/job/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/job/files.h"

#define RECORD_VERSION 1

/* With more files than this, syncing their whole file system is quicker than syncing each. */
#define MOST_SINGLE_SYNCS 100

void commit_rename(struct commit *commit, const char *from, const char *to)
{
    Rename *rename = ARENA_NEW(&commit->arena, Rename);
    rename__init(rename);
    rename->from = arena_string(&commit->arena, str_of(from));
    rename->to = arena_string(&commit->arena, str_of(to));
    ARENA_PUSH(&commit->arena, commit->renames, commit->rename_count, rename);
}

void commit_remove(struct commit *commit, const char *path)
{
    ARENA_PUSH(&commit->arena, commit->removals, commit->removal_count,
               arena_string(&commit->arena, str_of(path)));
}

void commit_free(struct commit *commit)
{
    arena_free(&commit->arena);
    *commit = (struct commit){0};
}

static const char *record_path(struct arena *arena, const char *state_folder)
{
    return arena_printf(arena, "%s/commit", state_folder);
}

/* Takes in the files and every folder above them, so it serves before the renames and after. */
static bool sync_file_systems(struct arena *arena, const CommitRecord *record, struct error *error)
{
    dev_t synced = 0;
    for (size_t i = 0; i < record->n_renames && !error_is_set(error); i++) {
        const char *folder = path_folder(arena, record->renames[i]->to);
        struct stat status;
        if (stat(folder, &status) < 0 || status.st_dev == synced)
            continue;
        synced = status.st_dev;
        int fd = open(folder, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || syncfs(fd) < 0)
            error_set(error, "cannot sync %s: %m", folder);
        if (fd >= 0)
            close(fd);
    }
    return !error_is_set(error);
}

static bool sync_folders(struct arena *arena, const CommitRecord *record, bool published,
                         struct error *error)
{
    if (record->n_renames > MOST_SINGLE_SYNCS)
        return sync_file_systems(arena, record, error);
    const char *synced = "";
    for (size_t i = 0; i < record->n_renames; i++) {
        const Rename *step = record->renames[i];
        const char *folder = path_folder(arena, published ? step->to : step->from);
        if (strcmp(folder, synced) != 0 && access(folder, F_OK) == 0 && !path_sync(folder, error))
            return false;
        synced = folder;
    }
    return true;
}

static bool carry_out(struct arena *arena, const CommitRecord *record, bool again,
                      struct error *error)
{
    for (size_t i = 0; i < record->n_renames; i++) {
        const Rename *step = record->renames[i];
        if (rename(step->from, step->to) < 0 && !(again && errno == ENOENT))
            return error_set(error, "cannot rename %s to %s: %m", step->from, step->to);
    }
    for (size_t i = 0; i < record->n_removals; i++)
        if (unlink(record->removals[i]) < 0 && errno != ENOENT)
            return error_set(error, "cannot remove the earlier output %s: %m", record->removals[i]);
    return sync_folders(arena, record, true, error);
}

static bool write_record(struct arena *arena, const CommitRecord *record, const char *state_folder,
                         struct error *error)
{
    const char *path = record_path(arena, state_folder);
    const char *draft = arena_printf(arena, "%s.new", path);
    return message_write(draft, &record->base, error) && path_sync(draft, error) &&
           (rename(draft, path) == 0 || error_set(error, "cannot write %s: %m", path));
}

static bool forget_record(struct arena *arena, const char *state_folder, struct error *error)
{
    const char *path = record_path(arena, state_folder);
    return (unlink(path) == 0 || error_set(error, "cannot remove %s: %m", path)) &&
           path_sync(state_folder, error);
}

static int by_target(const void *a, const void *b)
{
    return strcmp((*(Rename *const *)a)->to, (*(Rename *const *)b)->to);
}

/* Refuses two files of one name, and spares a file that a rename replaces from removal. */
static bool reconcile(struct commit *commit, struct error *error)
{
    if (!commit->rename_count)
        return true;
    qsort(commit->renames, commit->rename_count, sizeof(void *), by_target);
    for (size_t i = 1; i < commit->rename_count; i++)
        if (by_target(&commit->renames[i - 1], &commit->renames[i]) == 0)
            return error_set(error, "two sinks write %s. Give each a `path` of its own",
                             commit->renames[i]->to);
    size_t kept = 0;
    for (size_t i = 0; i < commit->removal_count; i++) {
        const Rename *sought = &(Rename){.to = commit->removals[i]};
        if (!bsearch(&sought, commit->renames, commit->rename_count, sizeof(void *), by_target))
            commit->removals[kept++] = commit->removals[i];
    }
    commit->removal_count = kept;
    return true;
}

bool commit_apply(struct commit *commit, const char *state_folder, struct error *error)
{
    if (!reconcile(commit, error))
        return false;
    struct arena *arena = &commit->arena;
    CommitRecord record = COMMIT_RECORD__INIT;
    record.version = RECORD_VERSION;
    record.renames = commit->renames;
    record.n_renames = commit->rename_count;
    record.removals = commit->removals;
    record.n_removals = commit->removal_count;
    for (size_t i = 0; record.n_renames <= MOST_SINGLE_SYNCS && i < record.n_renames; i++)
        if (!path_sync(record.renames[i]->from, error))
            return false;

    /* A single rename is its own record. */
    if (record.n_renames + record.n_removals <= 1)
        return carry_out(arena, &record, false, error);
    commit->decided = sync_folders(arena, &record, false, error) &&
                      write_record(arena, &record, state_folder, error);
    return commit->decided && path_sync(state_folder, error) &&
           carry_out(arena, &record, false, error) && forget_record(arena, state_folder, error);
}

bool commit_recover(const char *state_folder, struct error *error)
{
    struct arena arena = {0};
    const char *path = record_path(&arena, state_folder);
    CommitRecord *record = message_read(path, &commit_record__descriptor, error);
    if (record) {
        if (record->version != RECORD_VERSION)
            error_set(error, "%s is damaged, or from a newer Millrace", path);
        else if (carry_out(&arena, record, true, error))
            forget_record(&arena, state_folder, error);
        commit_record__free_unpacked(record, NULL);
    }
    arena_free(&arena);
    return !error_is_set(error);
}
