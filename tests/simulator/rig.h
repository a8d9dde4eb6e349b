/* The real planner and worker loop, on one thread, with made-up queues and a made-up clock. */
#pragma once

#include "dataplane/runtime/worker.h"

#define RIG_WORKERS 5

struct rig_queue {
    struct buffer lines;
    bool behind; /* it has a backlog that it is not getting to */
    bool ended;
};

/* The pipeline's source reads a queue on each worker, and its console sink writes `output`. */
extern struct rig {
    struct arena arena;
    struct job job;
    struct instant now;
    struct rig_queue queues[RIG_WORKERS];
    struct buffer output;
    uint32_t batch_rows; /* the most that the source reads at once */
    bool sink_is_full;
} rig;

/* Ends the process if the pipeline is refused. */
void rig_start(const char *pipeline, uint32_t worker_count, uint64_t hash_seed);
void rig_stop(void);

enum step_result rig_step(uint32_t worker);

/* In all steps, on all workers. */
uint64_t rig_failed_rows(void);
