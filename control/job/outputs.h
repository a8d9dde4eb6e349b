/* Control's side of the file sinks: the files that workers have finished, and their final names. */
#pragma once

#include "control/job/commit.h"
#include "control/job/identity.h"
#include "include/plan.pb-c.h"
#include "include/report.pb-c.h"

struct outputs {
    const Plan *plan;
    const struct identity *identity;
    PreparedFile **pieces; /* that are not yet committed */
    size_t piece_count;
    size_t piece_capacity;
    uint64_t pieces_received;
    int64_t *watermarks; /* for each operator and worker */
    uint64_t sequence;   /* numbers a stream's files */
    uint64_t files_joined;
    uint64_t *files_by_step; /* how many have been committed */
};

/* Makes the sinks' folders, and sweeps away what earlier runs of the job left in them. */
bool outputs_open(struct outputs *outputs, const Plan *plan, const struct identity *identity,
                  struct error *error);

/* Removes the temporary files that remain, unless `keep_files`. */
void outputs_close(struct outputs *outputs, bool keep_files);

void outputs_prepared(struct outputs *outputs, const PreparedFile *file);
void outputs_reached(struct outputs *outputs, uint32_t worker, const SinkWatermark *reached);

/* Adds a stream's files up to this epoch. EPOCH_FINAL adds those of bounded sinks too. */
bool outputs_commit(struct outputs *outputs, uint64_t epoch, struct commit *commit,
                    struct error *error);

/* Removes a job's temporary files from a folder. */
void sweep_temporaries(const struct identity *identity, const char *folder);
