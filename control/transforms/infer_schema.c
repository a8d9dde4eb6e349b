#include "control/transforms/infer_schema.h"

#include "control/transforms/input_files.h"
#include "dataplane/data/batch.h"
#include "dataplane/format/json_infer.h"
#include "dataplane/format/records.h"
#include "include/bounds.h"

#define SAMPLE_BYTES (256 * KIB)

struct survey {
    struct json_inference *inference;
    struct records records;
    uint64_t studied_bytes;
    bool whole;     /* go on past the sample */
    bool cut_short; /* some of the input was not seen */
};

static bool has_sample(const struct survey *s)
{
    return s->studied_bytes >= SAMPLE_BYTES && json_inference_row_count(s->inference);
}

/* A file that cannot be read says nothing here. It fails the job, when the job gets to it. */
static void survey_file(struct survey *s, const InputFile *file)
{
    struct error ignored = {0};
    struct str found[BATCH_ROWS];
    enum records_result result = records_open(&s->records, file, true, 0, RANGE_TO_END, &ignored)
                                     ? RECORDS_SOME
                                     : RECORDS_FAILED;
    while (result != RECORDS_END && result != RECORDS_WAIT && result != RECORDS_FAILED) {
        if ((s->cut_short = has_sample(s) && !s->whole))
            break;
        size_t count;
        result = records_next(&s->records, found, BATCH_ROWS, &count, &ignored);
        if (result != RECORDS_SOME)
            continue;
        if (has_sample(s)) {
            json_inference_check(s->inference, found, count);
            continue;
        }
        json_inference_learn(s->inference, found, count);
        for (size_t i = 0; i < count; i++)
            s->studied_bytes += found[i].len;
    }
    records_close(&s->records);
}

static void survey_files(struct survey *s, const FileSource *source)
{
    do {
        for (size_t i = 0; i < source->n_files && !s->cut_short; i++)
            survey_file(s, source->files[i]);
    } while (json_inference_must_recheck(s->inference));
}

static bool survey_stream(struct arena *arena, struct survey *s, InputFile *pipe,
                          struct error *error)
{
    for (bool more = true;; more = input_file_peek(arena, pipe, error)) {
        /* With no descriptor, only what has been peeked at is read. */
        InputFile head = *pipe;
        head.fd = -1;
        survey_file(s, &head);
        if (json_inference_row_count(s->inference) || !more)
            return !error_is_set(error);
    }
}

static bool survey_source(struct planning *p, struct survey *s, const FileSource *source,
                          struct error *error)
{
    for (size_t i = 0; i < source->n_files; i++) {
        InputFile *file = source->files[i];
        if (file->pipe && !planning_will_run(p)) {
            planning_explain(
                p,
                "the schema comes from %s, so the steps below are checked only when the job runs",
                file->path);
            return true;
        }
        if (file->pipe && source->follow)
            return survey_stream(p->arena, s, file, error);
        if (file->pipe && !input_file_spool(file, error))
            return false;
    }
    survey_files(s, source);
    planning_explain(p, "the schema is inferred from %s",
                     s->cut_short ? "a sample, and verified as the rest is read"
                                  : "all of the input");
    return true;
}

bool infer_schema(struct planning *p, const FileSource *source, struct record_format *format)
{
    struct survey s = {.inference = json_inference_new(),
                       .whole = planning_must_scan(p) || source->follow};
    struct error cause = {0};
    if (!survey_source(p, &s, source, &cause))
        config_fail(&p->config, NULL, "%s", cause.message);
    p->rows.shapeless = !json_inference_row_count(s.inference);
    if (p->rows.shapeless && source->follow && source->files[0]->head.len >= SAMPLE_BYTES)
        config_fail(
            &p->config, NULL,
            "%s does not start with JSON objects, so no schema can be inferred. Give a `schema`.",
            source->files[0]->path);
    format->schema = json_inference_schema(s.inference, p->arena, source->follow);
    format->origin = s.cut_short ? SCHEMA_ORIGIN__SAMPLED : SCHEMA_ORIGIN__INFERRED;
    records_free(&s.records);
    json_inference_free(s.inference);
    return config_ok(&p->config);
}
