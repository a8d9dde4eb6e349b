/* `millrace init`: a first pipeline for a data file. */
#include "control/cli/init.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "control/cli/commands.h"
#include "dataplane/storage/writer.h"

#define LONGEST_STEM 64

/* The file's name up to its first dot, in characters that no shell, pattern or sink minds. */
static const char *stem_of(struct arena *arena, const char *path)
{
    const char *name = basename(path);
    name += strspn(name, ".-");
    char *stem = arena_string(arena, (struct str){name, MIN(strcspn(name, "."), LONGEST_STEM)});
    for (char *c = stem; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '-')
            *c = '_';
    return *stem ? stem : "pipeline";
}

static bool save(const char *path, struct str text, struct error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return error_set(
            error, "%s already exists, and is left as it is. Choose another name with --output.",
            path);
    if (fd < 0)
        return error_set(error, "cannot create %s: %m", path);
    bool written = write_all(fd, text);
    if (close(fd) == 0 && written)
        return true;
    error_set(error, "cannot write %s: %m", path);
    unlink(path);
    return false;
}

enum exit_status command_init(struct arena *arena, const struct options *options)
{
    const char *path = strcmp(options->file, "-") == 0 ? "./-" : options->file;
    const char *stem = stem_of(arena, path);
    const char *pipeline = options->output ? options->output : arena_printf(arena, "%s.yaml", stem);
    bool to_stdout = strcmp(pipeline, "-") == 0;
    struct findings findings = {0};
    struct error error = {0};
    struct buffer yaml = {0};
    if (init_study(arena, path, &findings, &error)) {
        init_compose(&yaml, path, &findings, arena_printf(arena, "out/%s", stem));
        if (to_stdout)
            fwrite(yaml.data, 1, yaml.len, stdout);
        else
            save(pipeline, buffer_view(&yaml), &error);
    }
    buffer_free(&yaml);
    if (error_is_set(&error)) {
        complain("%s", error.message);
        return EXIT_INVALID;
    }
    if (findings.doubt)
        complain("%s", findings.doubt);
    if (!to_stdout && !options->quiet)
        complain("wrote %s. `millrace run %s` puts its rows in out/%s-*.", pipeline, pipeline,
                 stem);
    return EXIT_DONE;
}
