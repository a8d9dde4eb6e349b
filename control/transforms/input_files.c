#include "control/transforms/input_files.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dataplane/base/clock.h"
#include "dataplane/storage/pattern.h"
#include "dataplane/storage/reader.h"
#include "dataplane/storage/writer.h"
#include "include/bounds.h"

#define PIPE_READ_BYTES (256 * KIB)
#define PEEK_BYTES MIB

static InputFile *add_file(struct planning *p, FileSource *source, const char *path,
                           const struct stat *status)
{
    InputFile *file = PLAN_NEW(p->arena, InputFile, input_file);
    file->path = arena_string(p->arena, str_of(path));
    file->known = source->known;
    file->pipe = !S_ISREG(status->st_mode);
    file->size = file->pipe ? 0 : (uint64_t)status->st_size;
    ARENA_PUSH(p->arena, source->files, source->n_files, file);
    return file;
}

static bool add_standard_input(struct planning *p, FileSource *source, const struct node *at)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) < 0)
        return config_fail(&p->config, at, "standard input is closed.");
    InputFile *file = add_file(p, source, "standard input", &status);
    file->inherited = true;
    file->fd = STDIN_FILENO;
    /* A file that the shell has already read from must go on from there. */
    file->pipe |= lseek(STDIN_FILENO, 0, SEEK_CUR) != 0;
    return true;
}

static bool add_named(struct planning *p, FileSource *source, const struct node *at,
                      const char *path, const struct stat *status)
{
    if (access(path, R_OK) < 0)
        return config_fail(&p->config, at, "cannot read %s: %m", path);
    InputFile *file = add_file(p, source, path, status);
    if (!file->pipe || !planning_will_run(p))
        return true;
    file->inherited = true;
    file->fd = open(path, O_RDONLY); // NOLINT(android-cloexec-open): the dataplane inherits it
    return file->fd >= 0 || config_fail(&p->config, at, "cannot open %s: %m", path);
}

static bool add_match(struct planning *p, FileSource *source, const struct node *at,
                      const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return config_fail(&p->config, at, "cannot read %s: %m", path);
    return !S_ISREG(status.st_mode) || add_named(p, source, at, path, &status);
}

static bool add_matches(struct planning *p, FileSource *source, const struct node *at)
{
    const char *pattern = at->text;
    struct stat status;
    if (stat(pattern, &status) == 0) {
        if (!S_ISDIR(status.st_mode))
            return add_named(p, source, at, pattern, &status);
        return config_fail(&p->config, at,
                           "%s is a folder. To read the files in it, write `%s%s*`.", pattern,
                           pattern, str_ends_with(str_of(pattern), STR("/")) ? "" : "/");
    }

    size_t before = source->n_files;
    struct error cause = {0};
    struct paths found = pattern_find(p->arena, pattern, &cause);
    if (error_is_set(&cause))
        return config_fail(&p->config, at, "%s", cause.message);
    for (size_t i = 0; i < found.count && add_match(p, source, at, found.list[i]); i++)
        ;
    if (source->n_files == before)
        config_fail(
            &p->config, at, "no file matches '%s'.%s", pattern,
            *pattern == '/' ? "" : " Paths are relative to the folder where the command is typed.");
    return config_ok(&p->config);
}

bool input_files_find(struct planning *p, FileSource *source)
{
    config_require(&p->config, "path", "data/*.json");
    const struct node *patterns = config_list(&p->config, "path");
    if (!patterns->count)
        return config_fail(&p->config, patterns, "`path` names no file.");

    /* A second attempt at planning must see the same files, and what was taken from a pipe. */
    const FileSource **earlier = (const FileSource **)planning_memo(p);
    for (size_t i = 0; i < patterns->count; i++) {
        const struct node *at = patterns->items[i];
        bool is_stdin = strcmp(at->text, "-") == 0;
        if (is_stdin && !planning_claim(p, "standard input", at))
            return false;
        if (!*earlier &&
            !(is_stdin ? add_standard_input(p, source, at) : add_matches(p, source, at)))
            return false;
    }
    if (*earlier) {
        source->files = (*earlier)->files;
        source->n_files = (*earlier)->n_files;
    }
    *earlier = source;
    for (size_t i = 0; i < source->n_files; i++)
        planning_reads_file(p, source->files[i]->inherited
                                   ? arena_printf(p->arena, "/dev/fd/%d", source->files[i]->fd)
                                   : source->files[i]->path);
    return true;
}

static bool is_readable(const InputFile *file, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = file->fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

/* Waits, then appends what the pipe has. Returns how much: 0 at its end, -1 after an error. */
static ssize_t read_pipe(const InputFile *file, struct buffer *into, struct error *error)
{
    is_readable(file, -1);
    ssize_t count = read(file->fd, buffer_reserve(into, PIPE_READ_BYTES), PIPE_READ_BYTES);
    if (count < 0)
        error_set(error, "cannot read %s: %m", file->path);
    else
        into->len += (size_t)count;
    return count;
}

bool input_file_spool(InputFile *file, struct error *error)
{
    const char *chosen = getenv("TMPDIR");
    const char *folder = chosen ? chosen : "/tmp";
    int copy = open(folder, O_TMPFILE | O_RDWR, 0600); // NOLINT(android-cloexec-open): as above
    struct buffer bytes = {0};
    bool copied = copy >= 0, noticed = false;
    for (ssize_t count = 1; copied && count > 0; bytes.len = 0) {
        if (!noticed && !is_readable(file, QUIET_PIPE_NS / NS_PER_MS)) {
            fprintf(stderr, "millrace: " QUIET_PIPE_NOTICE "\n", file->path);
            noticed = true;
        }
        count = read_pipe(file, &bytes, error);
        copied = write_all(copy, buffer_view(&bytes));
        file->size += bytes.len;
    }
    if (!copied)
        error_set(error,
                  "cannot keep a copy of %s in %s, to infer its schema: %m. Give a `schema`, or "
                  "set TMPDIR.",
                  file->path, folder);
    buffer_free(&bytes);
    file->fd = copy;
    file->pipe = false;
    return !error_is_set(error);
}

bool input_file_peek(struct arena *arena, InputFile *file, struct error *error)
{
    struct buffer head = {0};
    buffer_append(&head, (struct str){(const char *)file->head.data, file->head.len});
    ssize_t count = read_pipe(file, &head, error);
    while (count > 0 && head.len < PEEK_BYTES && is_readable(file, 0))
        count = read_pipe(file, &head, error);
    file->head = (ProtobufCBinaryData){head.len, arena_copy(arena, head.data, head.len)};
    buffer_free(&head);
    return count > 0 && file->head.len < PEEK_BYTES;
}
