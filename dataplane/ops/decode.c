/* Makes a source's records into rows. */
#include "dataplane/format/json_decode.h"
#include "dataplane/ops/ops.h"

struct decode {
    struct op op;
    struct json_decoder *json;
};

static bool decode_open(struct op *op, struct error *error)
{
    (void)error;
    const Decode *plan = op->plan->decode;
    if (plan->format == FORMAT__JSON_OBJECT)
        ((struct decode *)op)->json = json_decoder_new(&(struct json_options){
            .type = plan->schema,
            .origin = plan->origin,
            .live = op->plan->live,
            .whole_row_used = plan->whole_row_used,
        });
    return true;
}

static void decode_close(struct op *op)
{
    json_decoder_free(((struct decode *)op)->json);
}

static void check_text(const struct str *records, struct faults *faults)
{
    for (size_t row = 0; row < faults->row_count; row++) {
        size_t valid = utf8_valid_prefix(records[row]);
        if (UNLIKELY(valid < records[row].len))
            faults_add(faults, row, REASON__UNPARSABLE, "invalid UTF-8 at byte %zu", valid + 1);
    }
}

static void report_conflict(struct op *op)
{
    Report report = REPORT__INIT;
    report.kind_case = REPORT__KIND_SCHEMA_CONFLICT;
    report.schema_conflict = op->plan->step;
    op_report(op, &report);
    op_stop_job(op);
}

static enum process_result decode_process(struct op *op, const struct batch *batch,
                                          uint64_t *cursor)
{
    (void)cursor;
    struct decode *self = (struct decode *)op;
    const Type *type = op->plan->type;
    const struct str *records = batch->columns[0].strs;
    struct faults faults = op_faults(op, batch);
    if (UNLIKELY(batch->origin->faults.failed_count)) {
        faults.failed_count = batch->origin->faults.failed_count;
        faults.rows = arena_copy(faults.arena, batch->origin->faults.rows,
                                 batch->count * sizeof(struct fault));
    }

    struct vec *columns = ARENA_ARRAY(faults.arena, struct vec, type->n_fields);
    size_t decoded_count = op->plan->decode->schema->n_fields;
    if (self->json) {
        struct vec rows;
        if (UNLIKELY(!json_decode(self->json, records, &faults, &rows))) {
            report_conflict(op);
            return PROCESS_DONE;
        }
        for (size_t i = 0; i < decoded_count; i++)
            columns[i] = rows.children[i];
    } else {
        if (op->plan->decode->format == FORMAT__TEXT)
            check_text(records, &faults);
        columns[0] = (struct vec){.type = type->fields[0]->type, .strs = (struct str *)records};
    }
    for (size_t i = decoded_count; i < type->n_fields; i++)
        columns[i] = batch->columns[1 + i - decoded_count];

    struct batch *output = batch_copy(faults.arena, batch);
    output->type = type;
    output->columns = columns;
    output->mirrors_record = self->json && decoded_count == type->n_fields;
    op_emit(op, op_reject(op, batch, &faults, output));
    return PROCESS_DONE;
}

const struct op_class decode_op = {
    .size = sizeof(struct decode),
    .open = decode_open,
    .close = decode_close,
    .process = decode_process,
};
