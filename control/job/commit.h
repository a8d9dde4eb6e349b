/*
 * Publishing files as one step.
 *
 * The files are synced, the decision is recorded, and only then are they renamed. A crash before
 * the record leaves the old output whole. After it, the next run finishes the renames. Doing them
 * twice is harmless.
 */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/error.h"
#include "include/stored.pb-c.h"

/* Zero is an empty commit. Paths are relative to the working folder, which is part of a job's
 * identity. */
struct commit {
    struct arena arena;
    Rename **renames;
    size_t rename_count;
    char **removals;
    size_t removal_count;
    bool decided; /* if commit_apply() failed: the temporary files must stay, for the next run */
};

void commit_rename(struct commit *commit, const char *from, const char *to);

/* Does nothing if the commit renames a file to this name. */
void commit_remove(struct commit *commit, const char *path);

bool commit_apply(struct commit *commit, const char *state_folder, struct error *error);
void commit_free(struct commit *commit);

/* Finishes a commit that an earlier run decided on, if there is one. */
bool commit_recover(const char *state_folder, struct error *error);
