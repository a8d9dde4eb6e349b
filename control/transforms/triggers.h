/* Reading triggers, and what can be told about one before it runs. */
#pragma once

#include "control/plan/planning.h"

/* `part` may be NULL. */
Trigger *trigger_of(struct arena *arena, TriggerKind kind, int64_t amount, Trigger *part);
void trigger_add_part(struct arena *arena, Trigger *trigger, Trigger *part);

/* Reads `trigger`, `allowed_lateness` and `accumulation_mode`, which any windowing may have. */
bool triggers_read(const struct config *config, Windowing *w);
#define TRIGGERING_KEYS "trigger", "allowed_lateness", "accumulation_mode"

/* Whether it can fire before the window ends. It may be NULL. */
bool trigger_fires_early(const Trigger *trigger);

/* The windowing of a grouping's results, whose trigger passes each pane on without more delay. */
const Windowing *windowing_continued(struct arena *arena, const Windowing *w);

/* As it would be written. */
const char *trigger_describe(struct arena *arena, const Trigger *trigger);
