/*
 * Fusing operators into stages.
 *
 * A stage starts at a source or on the far side of a shuffle, and takes in everything up to the
 * next shuffles and sinks. Where branches meet before that, what follows is copied into each, so a
 * stage is a tree and a batch never waits for another.
 */
#include "control/plan/draft.h"
#include "control/plan/operators.h"
#include "include/bounds.h"

/* One copy of an operator in the plan, and the stage that its output is in. */
struct copy {
    uint32_t index;
    Stage *stage;
};

struct copies {
    struct copy *list;
    size_t count;
};

static uint32_t add_copy(struct arena *arena, Plan *plan, const Operator *op)
{
    Operator *copy = arena_copy(arena, op, sizeof *op);
    copy->inputs = NULL;
    copy->n_inputs = 0;
    ARENA_PUSH(arena, plan->operators, plan->n_operators, copy);
    return (uint32_t)plan->n_operators - 1;
}

static void connect(struct arena *arena, Plan *plan, struct copy from, Port port, uint32_t to)
{
    Input *input = PLAN_NEW(arena, Input, input);
    input->producer = from.index;
    input->port = port;
    ARENA_PUSH(arena, plan->operators[to]->inputs, plan->operators[to]->n_inputs, input);
    Stage *stage = from.stage;
    if (stage->operators[stage->n_operators - 1] != to)
        ARENA_PUSH(arena, stage->operators, stage->n_operators, to);
}

static Stage *start_stage(struct arena *arena, Plan *plan, uint32_t root)
{
    Stage *stage = PLAN_NEW(arena, Stage, stage);
    ARENA_PUSH(arena, stage->operators, stage->n_operators, root);
    ARENA_PUSH(arena, plan->stages, plan->n_stages, stage);
    return stage;
}

bool fuse(const struct planner *planner, const bool *only, Plan *plan, struct error *error)
{
    struct arena *arena = planner->arena;
    struct copies *copies = arena_zalloc(arena, planner->op_count * sizeof *copies);
    size_t edge_count = 0;
    for (size_t i = 0; i < planner->op_count; i++) {
        if (only && !only[i])
            continue;
        const Operator *op = planner->ops[i].op;
        bool starts_stage = !op->n_inputs || op_is_shuffle(op);
        bool single = starts_stage || op_is_sink(op);
        uint32_t index = single ? add_copy(arena, plan, op) : 0;
        for (size_t j = 0; j < op->n_inputs; j++) {
            const struct copies *producers = &copies[op->inputs[j]->producer];
            for (const struct copy *from = producers->list;
                 from < producers->list + producers->count; from++) {
                if (++edge_count > MAX_OPERATORS)
                    return error_set(error,
                                     "%s: the pipeline is too large: at step '%s' its branches "
                                     "make more than %d operators.",
                                     planner->planned->graph->file, plan->steps[op->step],
                                     MAX_OPERATORS);
                if (!single) {
                    index = add_copy(arena, plan, op);
                    ARENA_PUSH(arena, copies[i].list, copies[i].count,
                               ((struct copy){index, from->stage}));
                }
                connect(arena, plan, *from, op->inputs[j]->port, index);
            }
        }
        if (starts_stage)
            ARENA_PUSH(arena, copies[i].list, copies[i].count,
                       ((struct copy){index, start_stage(arena, plan, index)}));
    }
    share_frontiers(arena, plan);
    return true;
}
