#include "control/job/outputs.h"

#include <libgen.h>
#include <unistd.h>

#include "control/job/files.h"
#include "control/plan/shards.h"
#include "dataplane/storage/writer.h"
#include "include/bounds.h"
#include "include/shared.h"

struct prepared {
    struct prepared *next;
    uint32_t sink;
    uint32_t shard;
    uint64_t epoch;
    char path[];
};

static const FileSink *file_sink_at(const Plan *plan, size_t index)
{
    const Operator *op = plan->operators[index];
    return op->kind_case == OPERATOR__KIND_FILE_SINK ? op->file_sink : NULL;
}

void sweep_temporaries(const struct identity *identity, const char *folder)
{
    struct arena arena = {0};
    struct paths paths = folder_find(&arena, folder, identity->job_temporaries);
    for (size_t i = 0; i < paths.count; i++)
        unlink(paths.list[i]);
    arena_free(&arena);
}

static void sweep_sinks(const struct outputs *outputs)
{
    for (size_t i = 0; i < outputs->plan->n_operators; i++)
        if (file_sink_at(outputs->plan, i))
            sweep_temporaries(outputs->identity, file_sink_at(outputs->plan, i)->folder);
}

/* NULL for an operator that writes no file. */
static const char *output_folder(struct arena *arena, const Plan *plan, size_t index)
{
    const Operator *op = plan->operators[index];
    if (op->kind_case == OPERATOR__KIND_UDP_SINK && op->udp_sink->attachment->via == VIA__CAPTURE)
        return dirname(arena_string(arena, str_of(op->udp_sink->attachment->name)));
    return file_sink_at(plan, index) ? file_sink_at(plan, index)->folder : NULL;
}

bool outputs_open(struct outputs *outputs, const Plan *plan, const struct identity *identity,
                  struct error *error)
{
    *outputs = (struct outputs){
        .plan = plan,
        .identity = identity,
        .last_link = &outputs->prepared,
        .files_by_step = must_zalloc(plan->n_steps * sizeof *outputs->files_by_step),
    };
    struct arena arena = {0};
    for (size_t i = 0; i < plan->n_operators; i++) {
        struct error cause = {0};
        const char *folder = output_folder(&arena, plan, i);
        if (folder && !folder_make(&arena, folder, 0777, &cause))
            error_set(error, "%s: %s", plan->steps[plan->operators[i]->step], cause.message);
    }
    arena_free(&arena);
    sweep_sinks(outputs);
    return !error_is_set(error);
}

void outputs_close(struct outputs *outputs, bool keep_files)
{
    if (outputs->plan && !keep_files)
        sweep_sinks(outputs);
    for (struct prepared *file = outputs->prepared, *next; file; file = next) {
        next = file->next;
        free(file);
    }
    free(outputs->files_by_step);
    *outputs = (struct outputs){0};
}

void outputs_prepared(struct outputs *outputs, const PreparedFile *file)
{
    size_t size = strlen(file->path) + 1;
    struct prepared *prepared = must_alloc(sizeof *prepared + size);
    *prepared = (struct prepared){.sink = file->sink, .shard = file->shard, .epoch = file->epoch};
    memcpy(prepared->path, file->path, size);
    *outputs->last_link = prepared;
    outputs->last_link = &prepared->next;
}

static void publish(struct outputs *outputs, size_t sink, const char *from, const char *to,
                    struct commit *commit)
{
    commit_rename(commit, from, to);
    outputs->files_by_step[outputs->plan->operators[sink]->step]++;
}

static void commit_stream(struct outputs *outputs, uint64_t epoch, struct commit *commit)
{
    struct prepared **link = &outputs->prepared;
    for (struct prepared *file; (file = *link);) {
        const FileSink *sink = file_sink_at(outputs->plan, file->sink);
        if (!sink->rolls || file->epoch > epoch) {
            link = &file->next;
            continue;
        }
        const char *stamp =
            arena_printf(&commit->arena, "%s-%06lu", outputs->identity->run, ++outputs->sequence);
        uint32_t count = sink->shards ? sink->shards : (uint32_t)outputs->plan->n_workers;
        publish(outputs, file->sink, file->path,
                shard_path(&commit->arena, sink, stamp, file->shard, count), commit);
        *link = file->next;
        free(file);
    }
    outputs->last_link = link;
}

static const char *write_empty_shard(struct arena *arena, const FileSink *sink, uint32_t shard,
                                     struct error *error)
{
    const char *path =
        arena_printf(arena, "%s/%sempty-%u", sink->folder, sink->temporary_prefix, shard);
    struct writer writer = {0};
    bool written = writer_open(&writer, path, sink->compression, error) &&
                   writer_write(&writer, str_of(sink->header), error) &&
                   writer_finish(&writer, error);
    writer_close(&writer);
    return written ? path : NULL;
}

/* With no set number, there is a shard for each worker that had rows, and always at least one. */
static bool commit_bounded(struct outputs *outputs, size_t index, struct commit *commit,
                           struct error *error)
{
    const FileSink *sink = file_sink_at(outputs->plan, index);
    struct arena *arena = &commit->arena;
    const char *paths[MAX(MAX_SHARDS, MAX_WORKERS)] = {0};
    uint32_t count = sink->shards;
    for (const struct prepared *file = outputs->prepared; file; file = file->next)
        if (file->sink == index)
            paths[sink->shards ? file->shard : count++] = file->path;
    count = MAX(count, 1);

    for (uint32_t shard = 0; shard < count; shard++) {
        const char *path =
            paths[shard] ? paths[shard] : write_empty_shard(arena, sink, shard, error);
        if (!path)
            return false;
        publish(outputs, index, path, shard_path(arena, sink, NULL, shard, count), commit);
    }
    struct paths earlier = shards_existing(arena, sink);
    for (size_t i = 0; i < earlier.count; i++)
        commit_remove(commit, earlier.list[i]);
    return true;
}

bool outputs_commit(struct outputs *outputs, uint64_t epoch, struct commit *commit,
                    struct error *error)
{
    commit_stream(outputs, epoch, commit);
    for (size_t i = 0; epoch == EPOCH_FINAL && i < outputs->plan->n_operators; i++) {
        const FileSink *sink = file_sink_at(outputs->plan, i);
        if (sink && !sink->rolls && !commit_bounded(outputs, i, commit, error))
            return false;
    }
    return true;
}
