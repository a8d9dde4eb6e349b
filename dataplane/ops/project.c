/* Makes each row into a new one, with an expression for each field. */
#include "dataplane/ops/evaluating.h"
#include "dataplane/ops/ops.h"

static enum process_result project_process(struct op *op, const struct batch *batch,
                                           uint64_t *cursor)
{
    (void)cursor;
    struct faults faults = op_faults(op, batch);
    struct batch *output = batch_copy(faults.arena, batch);
    output->type = op->plan->type;
    output->columns = evaluate_all(op, batch, &faults);
    output->mirrors_record = false;
    op_emit(op, op_reject(op, batch, &faults, output));
    return PROCESS_DONE;
}

const struct op_class project_op = {
    .size = sizeof(struct evaluating),
    .open = evaluating_open,
    .close = evaluating_close,
    .process = project_process,
};
