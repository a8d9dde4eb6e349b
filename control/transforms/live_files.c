#include "control/transforms/live_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/pipeline/units.h"
#include "dataplane/storage/growth.h"
#include "dataplane/storage/pattern.h"
#include "dataplane/storage/reader.h"
#include "include/bounds.h"

#define AWAIT_INTERVAL_US 100000

static void add_file(struct planning *p, FileSource *source, const char *path)
{
    InputFile *file = PLAN_NEW(p->arena, InputFile, input_file);
    file->path = arena_string(p->arena, str_of(path));
    file->known = source->known;
    file->grows = !source->n_watched;
    ARENA_PUSH(p->arena, source->files, source->n_files, file);
}

/* 0 if nothing is watched. */
static int64_t read_interval_us(const struct config *config)
{
    const struct node *watch = config_get(config, "watch");
    if (!watch || watch->kind == NODE_BOOL)
        return config_bool(config, "watch", false) ? DEFAULT_WATCH_INTERVAL_US : 0;
    int64_t interval_us = config_duration_us(config, "watch", 1);
    if (interval_us <= 0)
        config_fail(config, watch, "`watch` is `true`, or a time between looks such as 10s.");
    return interval_us;
}

static void plan_watch(struct planning *p, FileSource *source, const struct node *patterns)
{
    if (source->follow)
        config_fail(&p->config, config_get(&p->config, "follow"),
                    "give `watch` for new files, or `follow` for one that grows, but not both.");
    source->follow = true;
    for (size_t i = 0; i < patterns->count; i++) {
        const char *text = patterns->items[i]->text;
        if (strcmp(text, "-") == 0)
            config_fail(&p->config, patterns->items[i],
                        "standard input cannot be watched. Use `follow: true`.");
        struct stat status;
        bool slash = str_ends_with(str_of(text), STR("/"));
        bool folder = stat(text, &status) == 0 ? S_ISDIR(status.st_mode) : !strpbrk(text, "*?[");
        char *pattern = arena_printf(p->arena, "%s%s", text, slash ? "*" : folder ? "/*" : "");
        ARENA_PUSH(p->arena, source->watched, source->n_watched, pattern);
        planning_explain(p, "looks for new files in %s every %s%s", pattern,
                         duration_format(p->arena, source->watch_interval_us),
                         source->ordered ? ", and reads them in order on one worker" : "");
    }
}

static bool is_one_file(const struct node *paths)
{
    if (paths->count != 1 || keys_include(KEYS("-", "/dev/stdin"), paths->items[0]->text))
        return false;
    struct stat status;
    return stat(paths->items[0]->text, &status) == 0 ? S_ISREG(status.st_mode)
                                                     : !strpbrk(paths->items[0]->text, "*?[");
}

bool live_files_plan(struct planning *p, FileSource *source)
{
    const struct node *paths = config_list(&p->config, "path");
    source->watch_interval_us = read_interval_us(&p->config);
    if (source->watch_interval_us && paths->count) {
        plan_watch(p, source, paths);
    } else if (source->follow && is_one_file(paths)) {
        add_file(p, source, paths->items[0]->text);
        planning_explain(p, "follows %s from its start, across rotations", paths->items[0]->text);
    } else {
        return false;
    }
    if (source->syntax->csv)
        source->syntax->csv->live = true;
    return true;
}

static bool is_finished_file(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool finished = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                    status.st_size && file_writers(fd) != WRITERS_SOME;
    if (fd >= 0)
        close(fd);
    return finished && !str_starts_with(str_of(basename(path)), STR(TEMPORARY_PREFIX));
}

static bool list_finished_files(struct planning *p, FileSource *source)
{
    struct arena scratch = {0};
    struct error ignored = {0};
    for (size_t i = 0; i < source->n_watched; i++) {
        struct paths found = pattern_find(&scratch, source->watched[i], &ignored);
        for (size_t j = 0; j < found.count; j++)
            if (is_finished_file(found.list[j]))
                add_file(p, source, found.list[j]);
    }
    arena_free(&scratch);
    return source->n_files;
}

/* A first line may be a header, which shows no types. */
static bool has_a_row(const InputFile *file, bool headed)
{
    struct reader reader;
    struct buffer text = {0};
    struct error ignored = {0};
    if (reader_open(&reader, file, &ignored))
        while (text.len < MIB && reader_read(&reader, &text, MIB, &ignored) == READ_DATA)
            ;
    size_t lines = 0;
    for (size_t i = 1; i < text.len; i++)
        lines += text.data[i] == '\n' && text.data[i - 1] != '\n';
    bool enough = lines > headed || text.len >= MIB;
    reader_close(&reader);
    buffer_free(&text);
    return enough;
}

void live_files_await(struct planning *p, FileSource *source)
{
    if (!source->n_watched && !source->files[0]->grows)
        return;
    for (bool first = true; !(source->n_watched ? list_finished_files(p, source)
                                                : has_a_row(source->files[0], source->syntax->csv));
         first = false) {
        if (first)
            planning_notice(p, "the schema is inferred once the first rows have come. With a "
                               "`schema` the job starts at once.");
        if (!planning_will_run(p)) {
            source->n_files = 0;
            return;
        }
        usleep(AWAIT_INTERVAL_US);
    }
}
