/*
 * A count's word is its rows so far, and a processing time's is its deadline. The watermark's says
 * whether it has fired for the end of the window.
 */
#include "dataplane/ops/trigger.h"

#define FINISHED (-1)

/* `part` is an offset, both from the trigger and from its words. */
#define FOR_EACH_PART(part, trigger)                                                               \
    for (uint32_t part = 1; (part) < (trigger)->size; (part) += (trigger)[part].size)

static size_t count_parts(const Trigger *plan)
{
    size_t count = 1;
    for (size_t i = 0; i < plan->n_parts; i++)
        count += count_parts(plan->parts[i]);
    return count;
}

static uint32_t lay_out(struct trigger *trigger, const Trigger *plan)
{
    *trigger = (struct trigger){plan->kind, 1, plan->amount};
    for (size_t i = 0; i < plan->n_parts; i++)
        trigger->size += lay_out(trigger + trigger->size, plan->parts[i]);
    return trigger->size;
}

struct trigger *trigger_new(const Trigger *plan)
{
    struct trigger *trigger = must_zalloc((plan ? count_parts(plan) : 1) * sizeof *trigger);
    if (plan)
        lay_out(trigger, plan);
    return trigger;
}

bool trigger_uses(const struct trigger *trigger, TriggerKind kind)
{
    for (uint32_t i = 0; i < trigger->size; i++)
        if (trigger[i].kind == kind)
            return true;
    return false;
}

bool trigger_counts_early_rows(const struct trigger *trigger)
{
    bool has_early_part = trigger->size && trigger->kind == TRIGGER_KIND__AFTER_WATERMARK;
    return trigger_uses(trigger + has_early_part, TRIGGER_KIND__AFTER_COUNT);
}

static bool is_timed(const struct trigger *trigger)
{
    return trigger->kind == TRIGGER_KIND__AFTER_PROCESSING_TIME ||
           trigger->kind == TRIGGER_KIND__AFTER_SYNCHRONIZED_PROCESSING_TIME;
}

/* Whether a part sees rows, and has a say. */
static bool is_active(const struct trigger *trigger, const int64_t *words, uint32_t part)
{
    if (trigger->kind == TRIGGER_KIND__AFTER_WATERMARK)
        return (part == 1) == !words[0];
    if (trigger->kind == TRIGGER_KIND__AFTER_EACH)
        for (uint32_t earlier = 1; earlier < part; earlier += trigger[earlier].size)
            if (words[earlier] != FINISHED)
                return false;
    return words[part] != FINISHED;
}

void trigger_add_rows(const struct trigger *trigger, int64_t *words, uint64_t rows, int64_t now_us)
{
    if (trigger->kind == TRIGGER_KIND__AFTER_COUNT)
        words[0] += (int64_t)rows;
    else if (is_timed(trigger) && !words[0])
        words[0] = now_us + trigger->amount;
    FOR_EACH_PART (part, trigger)
        if (is_active(trigger, words, part))
            trigger_add_rows(trigger + part, words + part, rows, now_us);
}

static bool awaits_end(const struct trigger *trigger, const int64_t *words)
{
    return trigger->kind == TRIGGER_KIND__AFTER_WATERMARK && !words[0];
}

static bool is_ready(const struct trigger *trigger, const int64_t *words, struct moment moment)
{
    if (trigger->kind == TRIGGER_KIND__AFTER_COUNT)
        return words[0] >= trigger->amount;
    if (is_timed(trigger))
        return words[0] && words[0] <= moment.processing_us;
    if (awaits_end(trigger, words) && moment.window_ended)
        return true;
    bool needs_all = trigger->kind == TRIGGER_KIND__AFTER_ALL;
    FOR_EACH_PART (part, trigger)
        if (is_active(trigger, words, part) &&
            is_ready(trigger + part, words + part, moment) != needs_all)
            return !needs_all;
    return needs_all;
}

/* For a trigger that is ready. */
static void fire(const struct trigger *trigger, int64_t *words, struct moment moment)
{
    if (awaits_end(trigger, words) && moment.window_ended) {
        bool has_late_part = 1 + trigger[1].size < trigger->size;
        trigger_reset(trigger, words);
        words[0] = has_late_part ? 1 : FINISHED;
        return;
    }
    bool repeats =
        trigger->kind == TRIGGER_KIND__REPEATEDLY || trigger->kind == TRIGGER_KIND__AFTER_WATERMARK;
    bool fired = false, any_finished = false, all_finished = true;
    FOR_EACH_PART (part, trigger) {
        if (!(fired && trigger->kind == TRIGGER_KIND__AFTER_EACH) &&
            is_active(trigger, words, part) && is_ready(trigger + part, words + part, moment)) {
            fire(trigger + part, words + part, moment);
            fired = true;
        }
        if (repeats && words[part] == FINISHED)
            trigger_reset(trigger + part, words + part);
        any_finished |= words[part] == FINISHED;
        all_finished &= words[part] == FINISHED;
    }
    if (trigger->kind == TRIGGER_KIND__AFTER_ANY ? any_finished : all_finished)
        words[0] = FINISHED;
}

bool trigger_fire(const struct trigger *trigger, int64_t *words, struct moment moment)
{
    if (!trigger->size || !is_ready(trigger, words, moment))
        return false;
    fire(trigger, words, moment);
    if (words[0] == FINISHED)
        trigger_reset(trigger, words);
    return true;
}

int64_t trigger_deadline(const struct trigger *trigger, const int64_t *words, int64_t after_us)
{
    int64_t deadline = TIME_MAX;
    for (uint32_t i = 0; i < trigger->size; i++)
        if (is_timed(&trigger[i]) && words[i] > MAX(after_us, 0))
            deadline = MIN(deadline, words[i]);
    return deadline;
}

void trigger_merge(const struct trigger *trigger, int64_t *words, const int64_t *others)
{
    for (uint32_t i = 0; i < trigger->size; i++) {
        /* A part is finished only if it was in both. */
        if (words[i] == FINISHED || others[i] == FINISHED)
            words[i] = MAX(words[i], others[i]);
        else if (trigger[i].kind == TRIGGER_KIND__AFTER_COUNT)
            words[i] += others[i];
        else
            words[i] = words[i] && others[i] ? MIN(words[i], others[i]) : words[i] + others[i];
    }
}
