/*
 * Writes records to temporary files, and tells control of each that is finished. Control syncs and
 * renames them when it commits their epoch, so no worker waits for the disk.
 */
#include "dataplane/ops/ops.h"
#include "dataplane/runtime/job.h"
#include "dataplane/storage/writer.h"

struct shard {
    struct writer writer;
    int64_t opened_ns;
};

struct file_sink {
    struct op op;
    struct shard *shards; /* all of the sink's or, if it has no set number, this worker's one */
    uint32_t shard_count;
    uint64_t files_opened;
    uint64_t epoch; /* the last barrier passed */
};

static bool sink_open(struct op *op, struct error *error)
{
    (void)error;
    struct file_sink *self = (struct file_sink *)op;
    self->shard_count = MAX(op->plan->file_sink->shards, 1);
    self->shards = must_zalloc(self->shard_count * sizeof *self->shards);
    return true;
}

static void sink_close(struct op *op)
{
    struct file_sink *self = (struct file_sink *)op;
    for (uint32_t i = 0; i < self->shard_count; i++)
        writer_close(&self->shards[i].writer);
    free(self->shards);
}

static bool start_file(struct file_sink *self, struct shard *shard, struct error *error)
{
    const FileSink *plan = self->op.plan->file_sink;
    const char *path =
        arena_printf(op_scratch(&self->op), "%s/%s%u-%lu", plan->folder, plan->temporary_prefix,
                     op_worker_index(&self->op), self->files_opened++);
    shard->opened_ns = op_now_ns(&self->op);
    return writer_open(&shard->writer, path, plan->compression, error) &&
           writer_write(&shard->writer, str_of(plan->header), error);
}

static bool prepare_file(struct file_sink *self, struct shard *shard, struct error *error)
{
    if (!writer_finish(&shard->writer, error))
        return false;
    PreparedFile file = PREPARED_FILE__INIT;
    file.sink = self->op.index;
    file.epoch = self->epoch + 1;
    file.shard = self->op.plan->file_sink->shards ? (uint32_t)(shard - self->shards)
                                                  : op_worker_index(&self->op);
    file.path = shard->writer.path;
    Report report = REPORT__INIT;
    report.kind_case = REPORT__KIND_PREPARED_FILE;
    report.prepared_file = &file;
    op_report(&self->op, &report);
    writer_close(&shard->writer);
    return true;
}

static enum process_result sink_process(struct op *op, const struct batch *batch, uint64_t *cursor)
{
    (void)cursor;
    struct file_sink *self = (struct file_sink *)op;
    const FileSink *plan = op->plan->file_sink;
    struct shard *shard = &self->shards[plan->shards ? batch->partition : 0];
    struct writer *writer = &shard->writer;
    struct str text = batch_lines(batch, 0, batch->count);
    struct error error;
    error.message[0] = '\0';
    bool written =
        (writer->path || start_file(self, shard, &error)) && writer_write(writer, text, &error);
    if (written && plan->rolls && writer->size + writer->pending.len >= plan->roll_bytes)
        written = prepare_file(self, shard, &error);
    if (!written)
        op_fail(op, "%s", error.message);
    counter_add(&op->counters->rows_used, batch->count);
    counter_add(&op->counters->bytes, text.len);
    return PROCESS_DONE;
}

static void sink_advance(struct op *op, struct progress *progress)
{
    struct file_sink *self = (struct file_sink *)op;
    if (LIKELY(progress->epoch == self->epoch))
        return;
    /* A file rolls at the last barrier before it would be too old. */
    const FileSink *plan = op->plan->file_sink;
    int64_t age_ns = (plan->roll_age_us - op->job->plan->checkpoint_interval_us) * NS_PER_US;
    struct error error = {0};
    for (struct shard *shard = self->shards; shard < self->shards + self->shard_count; shard++) {
        bool due = progress->epoch == EPOCH_FINAL ||
                   (plan->rolls && op_now_ns(op) - shard->opened_ns >= age_ns);
        if (shard->writer.path && due && !prepare_file(self, shard, &error)) {
            op_fail(op, "%s", error.message);
            return;
        }
    }
    self->epoch = progress->epoch;
}

const struct op_class file_sink_op = {
    .size = sizeof(struct file_sink),
    .open = sink_open,
    .close = sink_close,
    .process = sink_process,
    .advance = sink_advance,
};
