/* Writing dead letters as JSON lines. Like any output, a file of them appears when it is committed.
 */
#pragma once

#include <stdio.h>

#include "control/job/commit.h"
#include "control/job/identity.h"
#include "dataplane/storage/writer.h"
#include "include/report.pb-c.h"

/* A letter whose payload is arriving in pieces. */
struct long_letter {
    uint32_t worker;
    uint32_t step;
    FILE *payload;
    struct long_letter *next;
};

struct dead_letters {
    const Plan *plan;
    const struct identity *identity;
    const char *folder;

    /* A file is sealed at an epoch. It still takes that epoch's letters, and `open` the later ones.
     */
    struct writer open;
    struct writer sealed;
    uint64_t sealed_epoch; /* 0 while none is */
    int64_t opened_ns;
    uint64_t files_started;
    uint64_t files_committed;

    uint64_t count;
    uint64_t *count_by_step;
    const char *first; /* "step: message", to show in the summary */
    struct long_letter *long_letters;
    struct buffer line;
    struct arena arena;
};

/* Refuses a folder where one of the job's own sources would find them. */
bool dead_letters_unwatched(struct arena *arena, const Plan *plan, const struct identity *identity,
                            const char *folder, struct error *error);

/* The folder is made when the first letter comes. */
void dead_letters_open(struct dead_letters *letters, const Plan *plan,
                       const struct identity *identity, const char *folder);
void dead_letters_close(struct dead_letters *letters, bool keep_files);

bool dead_letters_add(struct dead_letters *letters, uint32_t worker, const DeadLetter *letter,
                      struct error *error);

/* Call before asking for the barrier that ends `epoch`. Seals the file, if it is old or large
 * enough. */
void dead_letters_roll(struct dead_letters *letters, uint64_t epoch);

/* Adds the file that was sealed by this epoch or, for EPOCH_FINAL, all that there is. */
bool dead_letters_commit(struct dead_letters *letters, uint64_t epoch, struct commit *commit,
                         struct error *error);
