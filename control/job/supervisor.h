/*
 * Seeing one job through: starting its dataplane, asking for barriers, committing each epoch and
 * deciding how it ended. It is driven by a libevent loop that its owner runs.
 */
#pragma once

#include <event2/event.h>

#include "control/job/dataplane.h"
#include "control/job/dead_letters.h"
#include "control/job/outputs.h"
#include "control/job/thresholds.h"
#include "control/plan/planner.h"

/* Dataflow's, without the JOB_STATE_. */
enum job_state {
    JOB_STARTING,
    JOB_RUNNING,
    JOB_DRAINING,
    JOB_DONE,
    JOB_DRAINED,
    JOB_CANCELLED,
    JOB_FAILED,
};

const char *job_state_name(enum job_state state);

struct supervisor {
    /* Set by the owner. */
    struct event_base *events;
    struct planned *planned;
    const struct identity *identity;
    const char *dead_letter_folder;
    uint64_t memory_bytes;
    void (*on_notice)(void *owner, const char *text);
    void (*on_mismatch)(void *owner, const Mismatch *mismatch); /* the job will fail */
    void (*on_state)(void *owner);                              /* after each change of `state` */
    void *owner;

    enum job_state state;
    struct error error; /* why it failed */
    int64_t started_ns;
    int64_t ended_ns;
    struct dataplane dataplane;
    struct outputs outputs;
    struct dead_letters dead_letters;

    struct event *doorbell;
    struct event *exit;
    struct event *tick;
    uint64_t *epochs_done; /* by each worker */
    struct threshold_span *threshold_spans;
    uint64_t requested_epoch;
    uint64_t committed_epoch;
    int64_t requested_ns;
    const char *mismatched_step;
    bool cancelled;
    bool schema_conflict;
    bool commit_undone; /* a commit was decided but not carried out */
};

/* A job that cannot start fails like any other. */
void supervisor_start(struct supervisor *supervisor);

/* Stops reading, closes every window and commits. For a stream only. */
void supervisor_drain(struct supervisor *supervisor);

/* Stops at once, and commits no more output. */
void supervisor_cancel(struct supervisor *supervisor);

void supervisor_close(struct supervisor *supervisor);

static inline bool job_has_ended(enum job_state state)
{
    return state >= JOB_DONE;
}
