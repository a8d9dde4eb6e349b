/*
 * Deciding whose watermark an idle partition follows: that of the partitions whose rows meet its
 * own in a grouping, and of no others, since unrelated streams may live in different times.
 */
#include "control/plan/draft.h"

#define NO_FRONTIER UINT32_MAX

static uint32_t leader_of(const Plan *plan, uint32_t index)
{
    while (plan->operators[index]->frontier != index)
        index = plan->operators[index]->frontier;
    return index;
}

void share_frontiers(struct arena *arena, Plan *plan)
{
    /* For each operator, an AssignTimestamps that gave its rows their times. */
    uint32_t *timed_by = ARENA_ARRAY(arena, uint32_t, plan->n_operators);
    for (uint32_t i = 0; i < plan->n_operators; i++) {
        Operator *op = plan->operators[i];
        op->frontier = i;
        timed_by[i] = NO_FRONTIER;
        for (size_t j = 0; j < op->n_inputs && !op->takes_records; j++) {
            uint32_t other = timed_by[op->inputs[j]->producer];
            if (timed_by[i] == NO_FRONTIER)
                timed_by[i] = other;
            else if (other != NO_FRONTIER)
                plan->operators[leader_of(plan, other)]->frontier = leader_of(plan, timed_by[i]);
        }
        if (op->kind_case == OPERATOR__KIND_ASSIGN_TIMESTAMPS)
            timed_by[i] = i;
    }
    for (uint32_t i = 0; i < plan->n_operators; i++)
        plan->operators[i]->frontier = leader_of(plan, i);
}
