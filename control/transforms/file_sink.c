#include "control/transforms/file_sink.h"

#include <ctype.h>
#include <unistd.h>

#include "control/pipeline/units.h"
#include "control/plan/feedback.h"
#include "control/plan/shards.h"
#include "control/transforms/compression.h"
#include "control/transforms/destination.h"
#include "dataplane/data/window.h"
#include "dataplane/storage/pattern.h"
#include "include/bounds.h"

ConsoleSink *plan_console_sink(struct planning *p, int fd, const char *header)
{
    Operator *op = planning_add(p, OPERATOR__KIND_CONSOLE_SINK, NULL, COLUMNS_ALL);
    op->console_sink = PLAN_NEW(p->arena, ConsoleSink, console_sink);
    op->console_sink->fd = fd;
    op->console_sink->header = (char *)header;
    return op->console_sink;
}

static bool plan_standard_output(struct planning *p, const Encode *encode, const char *header)
{
    for (const char *const *key = KEYS(FILE_ONLY_KEYS); *key; key++)
        if (config_get(&p->config, *key))
            return config_fail(&p->config, config_get(&p->config, *key),
                               "`%s` is for files, not for standard output.", *key);
    planning_replaces_file(p, "/dev/stdout", config_get(&p->config, "path"));
    planning_explain(p, "writes to standard output at once");
    plan_console_sink(p, STDOUT_FILENO, header)->bare = !encode->syntax->lines;
    return true;
}

static void read_compression(const struct config *config, FileSink *sink)
{
    static const char *const extensions[] = {
        [COMPRESSION__GZIP] = ".gz", [COMPRESSION__ZSTD] = ".zst"};
    const char *suffix = config_string(config, "suffix", NULL);
    bool given = compression_given(config, &sink->compression);
    for (int i = COMPRESSION__GZIP; i <= COMPRESSION__ZSTD; i++) {
        if (given ? sink->compression == (Compression)i
                  : suffix && str_ends_with(str_of(suffix), str_of(extensions[i]))) {
            sink->compression = (Compression)i;
            suffix = suffix ? suffix : extensions[i];
        }
    }
    sink->suffix = (char *)(suffix ? suffix : "");
    if (strchr(sink->suffix, '/'))
        config_fail(config, config_get(config, "suffix"), "`suffix` cannot hold a '/'.");
}

static const char *outline_of(struct arena *arena, const FileSink *sink)
{
    const char *stem = sink->n_parts ? "" : sink->prefix;
    for (size_t i = 0; i < sink->n_parts; i++) {
        const NamePart *part = sink->parts[i];
        char gap = part->kind == NAME_PART_KIND__NAME_VALUE ? ANY_TEXT : ANY_DIGITS;
        stem = part->kind == NAME_PART_KIND__NAME_TEXT
                   ? arena_printf(arena, "%s%s", stem, part->text)
                   : arena_printf(arena, "%s%c", stem, gap);
    }
    if (sink->windowed)
        stem = arena_printf(arena, "%s-%c-%c", stem, ANY_DIGITS, ANY_TEXT);
    if (sink->rolls)
        stem = arena_printf(arena, "%s-%cT%cZ-%c-%c", stem, ANY_DIGITS, ANY_DIGITS, ANY_TEXT,
                            ANY_DIGITS);
    return arena_printf(arena, "%s-%c-of-%c%s", stem, ANY_DIGITS, ANY_DIGITS, sink->suffix);
}

static void refuse_feedback(struct planning *p, const FileSink *sink, const struct node *path)
{
    const char *outline = outline_of(p->arena, sink);
    const Operator *op;
    for (size_t i = 0; (op = planning_operator(p, i)); i++) {
        const char *pattern = pattern_watching(p->arena, op, sink->folder, outline);
        if (pattern)
            config_fail(&p->config, path,
                        "the job watches %s, so it could read these files again for ever. Write "
                        "somewhere else.",
                        pattern);
    }
}

static bool claim_shards(struct planning *p, const FileSink *sink, const struct node *path)
{
    struct shards earlier = sink->rolls ? (struct shards){0} : shards_existing(p->arena, sink);
    for (size_t i = 0; i < earlier.count; i++)
        planning_replaces_file(p, earlier.list[i].path, path);
    return planning_claim(p,
                          arena_printf(p->arena, "the files %s/%s-*%s",
                                       resolved_folder(p->arena, sink->folder), sink->prefix,
                                       sink->suffix),
                          path);
}

/* Google's tools read NAME@3 and NAME@* as sets of shards, and Dataflow reserves them. */
static void refuse_reserved(const struct config *config, const char *key)
{
    const char *text = config_string(config, key, "");
    for (const char *at = text; (at = strchr(at, '@')); at++)
        if ((at[1] == '*' || isdigit((unsigned char)at[1])) && !strchr(at, '/'))
            config_fail(config, config_get(config, key),
                        "'@*' and '@' before a number are reserved in the names of files. For a "
                        "number of files, give `num_shards`.");
}

/* The folder is as much of the path as no row can change. */
static void split_path(struct arena *arena, const char *path, FileSink *sink)
{
    const char *slash = memrchr(path, '/', strcspn(path, "{"));
    const char *name = slash ? slash + 1 : path;
    sink->folder = slash ? arena_string(arena, str_between(path, MAX(slash, path + 1))) : ".";
    sink->prefix = arena_printf(arena, "%s%s", name,
                                !*name || str_ends_with(str_of(name), STR("/")) ? "part" : "");
}

static void read_sharding(struct planning *p, FileSink *sink)
{
    const struct config *config = &p->config;
    sink->shards = (uint32_t)config_int(config, "num_shards", 0, MAX_SHARDS, 0);
    sink->rolls = p->rows.unbounded;
    sink->roll_bytes =
        config_bytes(config, "roll_size", sink->rolls ? DEFAULT_ROLL_BYTES : MOST_SHARD_BYTES);
    sink->roll_age_us = config_duration_us(config, "roll_interval", DEFAULT_ROLL_AGE_US);
    sink->windowed = config_bool(config, "windowed_writes", false);
    sink->windowing = (Windowing *)p->rows.windowing;
    if (sink->shards && (!sink->rolls || sink->windowed))
        sink->roll_bytes = UINT64_MAX;
    if (sink->windowed && windows_are_global(sink->windowing))
        config_fail(config, config_get(config, "windowed_writes"),
                    "`windowed_writes` needs windows, but the rows are in the global one. Put a "
                    "WindowInto before this step.");
}

static void explain_files(struct planning *p, const FileSink *sink)
{
    if (!sink->rolls)
        planning_explain(p, "replaces %s/%s%s-*-of-*%s when the job succeeds", sink->folder,
                         sink->prefix, sink->windowed ? "-START-END" : "", sink->suffix);
    else if (sink->windowed)
        planning_explain(p, "adds files to %s as each window closes", sink->folder);
    else
        planning_explain(p, "adds files to %s, each after %s or %s", sink->folder,
                         duration_format(p->arena, sink->roll_age_us),
                         size_format(p->arena, sink->roll_bytes));
}

static bool plan_files(struct planning *p, Operator *encode, const struct node *path,
                       const char *header)
{
    const struct config *config = &p->config;
    FileSink *sink = PLAN_NEW(p->arena, FileSink, file_sink);
    split_path(p->arena, path->text, sink);
    sink->temporary_folder = (char *)config_string(config, "temp_directory", sink->folder);
    if (!*sink->temporary_folder)
        return config_fail(config, config_get(config, "temp_directory"),
                           "`temp_directory` is empty.");
    sink->temporary_prefix = (char *)planning_temporary_prefix(p);
    sink->header = (char *)header;
    sink->bare = !encode->encode->syntax->lines;
    read_sharding(p, sink);
    read_compression(config, sink);
    refuse_reserved(config, "path");
    refuse_reserved(config, "suffix");
    for (const char *const *key = KEYS("path", "temp_directory"); *key; key++)
        if (strstr(config_string(config, *key, ""), "://"))
            return config_fail(config, config_get(config, *key),
                               "only local paths can be written, and %s is not one.",
                               config_string(config, *key, ""));
    if (sink->windowed || strchr(sink->prefix, '{'))
        plan_destination(p, sink, encode, path);
    refuse_feedback(p, sink, path);
    if (!config_ok(config) || !claim_shards(p, sink, path))
        return false;

    explain_files(p, sink);
    /* Where rows choose their files, every worker writes a piece of each, and control joins them.
     */
    if (sink->shards && !sink->n_parts) {
        Operator *deal = planning_add(p, OPERATOR__KIND_DEAL, p->rows.type, COLUMNS_ALL);
        deal->deal = PLAN_NEW(p->arena, Deal, deal);
        deal->deal->shards = sink->shards;
    }
    planning_add(p, OPERATOR__KIND_FILE_SINK, NULL, COLUMNS_ALL)->file_sink = sink;
    return true;
}

bool plan_file_sink(struct planning *p, Operator *encode, const char *header)
{
    const struct node *path = config_require(&p->config, "path", "out/results");
    if (!encode || !config_string(&p->config, "path", NULL))
        return false;
    return keys_include(KEYS("-", "/dev/stdout"), path->text)
               ? plan_standard_output(p, encode->encode, header)
               : plan_files(p, encode, path, header);
}
