#include "control/job/commit.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "control/job/files.h"
#include "dataplane/storage/writer.h"

#define RECORD_VERSION 1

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
    for (size_t i = 0; i < commit->rename_count; i++)
        if (strcmp(commit->renames[i]->to, path) == 0)
            return;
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

static bool sync_folders(struct arena *arena, const CommitRecord *record, struct error *error)
{
    const char *synced = "";
    for (size_t i = 0; i < record->n_renames; i++) {
        const char *folder = path_folder(arena, record->renames[i]->to);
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
    return sync_folders(arena, record, error);
}

static bool write_record(struct arena *arena, const CommitRecord *record, const char *state_folder,
                         struct error *error)
{
    const char *path = record_path(arena, state_folder);
    const char *draft = arena_printf(arena, "%s.new", path);
    uint8_t *packed = arena_alloc(arena, commit_record__get_packed_size(record));
    struct str bytes = {(const char *)packed, commit_record__pack(record, packed)};
    struct writer writer = {0};
    unlink(draft);
    bool written = writer_open(&writer, draft, COMPRESSION__UNCOMPRESSED, error) &&
                   writer_write(&writer, bytes, error) && writer_finish(&writer, error);
    writer_close(&writer);
    return written && path_sync(draft, error) &&
           (rename(draft, path) == 0 || error_set(error, "cannot write %s: %m", path));
}

static bool forget_record(struct arena *arena, const char *state_folder, struct error *error)
{
    const char *path = record_path(arena, state_folder);
    return (unlink(path) == 0 || error_set(error, "cannot remove %s: %m", path)) &&
           path_sync(state_folder, error);
}

bool commit_apply(struct commit *commit, const char *state_folder, struct error *error)
{
    struct arena *arena = &commit->arena;
    CommitRecord record = COMMIT_RECORD__INIT;
    record.version = RECORD_VERSION;
    record.renames = commit->renames;
    record.n_renames = commit->rename_count;
    record.removals = commit->removals;
    record.n_removals = commit->removal_count;
    for (size_t i = 0; i < record.n_renames; i++)
        if (!path_sync(record.renames[i]->from, error))
            return false;

    /* A single rename is its own record. */
    if (record.n_renames + record.n_removals <= 1)
        return carry_out(arena, &record, false, error);
    commit->decided =
        sync_folders(arena, &record, error) && write_record(arena, &record, state_folder, error);
    return commit->decided && path_sync(state_folder, error) &&
           carry_out(arena, &record, false, error) && forget_record(arena, state_folder, error);
}

static CommitRecord *read_record(FILE *file)
{
    struct buffer bytes = {0};
    for (size_t count; (count = fread(buffer_reserve(&bytes, BUFSIZ), 1, BUFSIZ, file));)
        bytes.len += count;
    CommitRecord *record =
        ferror(file) ? NULL : commit_record__unpack(NULL, bytes.len, (uint8_t *)bytes.data);
    buffer_free(&bytes);
    return record;
}

bool commit_recover(const char *state_folder, struct error *error)
{
    struct arena arena = {0};
    const char *path = record_path(&arena, state_folder);
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT)
        error_set(error, "cannot read %s: %m", path);
    if (file) {
        CommitRecord *record = read_record(file);
        if (!record || record->version != RECORD_VERSION)
            error_set(error, "%s is damaged, or from a newer Millrace", path);
        else if (carry_out(&arena, record, true, error))
            forget_record(&arena, state_folder, error);
        if (record)
            commit_record__free_unpacked(record, NULL);
        fclose(file);
    }
    arena_free(&arena);
    return !error_is_set(error);
}
