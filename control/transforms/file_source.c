#include "control/transforms/file_source.h"

#include "control/pipeline/units.h"
#include "control/transforms/compression.h"
#include "control/transforms/formats.h"
#include "control/transforms/input_files.h"
#include "control/transforms/live_files.h"

static bool plan_present_files(struct planning *p, FileSource *source)
{
    if (!input_files_find(p, source))
        return false;
    const InputFile *first = source->files[0];
    if (source->follow && (source->n_files > 1 || !(first->pipe || first->inherited)))
        return config_fail(&p->config, config_get(&p->config, "follow"),
                           "`follow` is for one file or pipe. For the files that appear in a "
                           "folder, use `watch: true`.");

    uint64_t bytes = 0;
    for (size_t i = 0; i < source->n_files; i++)
        bytes += source->files[i]->size;
    if (first->pipe)
        planning_explain(p, "reads %s%s", first->path,
                         source->follow ? " as a stream" : " to its end");
    else
        planning_explain(p, "reads %zu file%s, %s%s", source->n_files,
                         source->n_files == 1 ? "" : "s", size_format(p->arena, bytes),
                         source->ordered ? ", each in order on one worker" : "");
    return true;
}

FileSource *plan_file_source(struct planning *p, Syntax *syntax)
{
    FileSource *source = PLAN_NEW(p->arena, FileSource, file_source);
    source->syntax = syntax;
    source->follow = config_bool(&p->config, "follow", false);
    source->ordered = source->follow || planning_order_matters(p);
    KnownCompression *known = PLAN_NEW(p->arena, KnownCompression, known_compression);
    source->known = compression_given(&p->config, &known->compression) ? known : NULL;
    bool live = live_files_plan(p, source);
    if (!config_ok(&p->config) || !(live || plan_present_files(p, source)))
        return NULL;
    planning_add(p, OPERATOR__KIND_FILE_SOURCE, format_record_type(p->arena), COLUMNS_NONE)
        ->file_source = source;
    p->rows.unbounded = source->follow;
    p->rows.unordered = source->n_watched > 0;
    return source;
}
