/*
 * Beam's triggers. The state of one, for a key and window, is a word for each of its parts, and
 * starts as zeros.
 */
#pragma once

#include "dataplane/data/timestamp.h"
#include "include/time.pb-c.h"

/* The parts lie in an array, each before its own. */
struct trigger {
    TriggerKind kind;
    uint32_t size; /* itself and all that it holds; 0 for no trigger, which never fires */
    int64_t amount;
};

/* What a trigger can wait for, besides rows. */
struct moment {
    bool window_ended;
    int64_t processing_us;
};

/* `plan` may be NULL. Release it with free(). */
struct trigger *trigger_new(const Trigger *plan);

bool trigger_uses(const struct trigger *trigger, TriggerKind kind);

/* Whether it matters to the trigger how many rows there have been before the window ends. */
bool trigger_counts_early_rows(const struct trigger *trigger);

void trigger_add_rows(const struct trigger *trigger, int64_t *words, uint64_t rows, int64_t now_us);

/* Returns whether it was ready. If that finishes it, it starts again. */
bool trigger_fire(const struct trigger *trigger, int64_t *words, struct moment moment);

/* The first processing time after `after_us` that it waits for, or TIME_MAX. */
int64_t trigger_deadline(const struct trigger *trigger, const int64_t *words, int64_t after_us);

/* For sessions that become one. */
void trigger_merge(const struct trigger *trigger, int64_t *words, const int64_t *others);

static inline void trigger_reset(const struct trigger *trigger, int64_t *words)
{
    memset(words, 0, trigger->size * sizeof *words);
}
