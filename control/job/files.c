#include "control/job/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_folder(struct arena *arena, const char *path)
{
    return dirname(arena_string(arena, str_of(path)));
}

bool folder_make(struct arena *arena, const char *path, mode_t mode, struct error *error)
{
    char *partial = arena_printf(arena, "%s/", path);
    for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(partial, mode) < 0 && errno != EEXIST)
            return error_set(error, "cannot create the folder %s: %m", partial);
        *slash = '/';
    }
    return access(partial, W_OK | X_OK) == 0 || error_set(error, "cannot write in %s: %m", path);
}

bool path_sync(const char *path, struct error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    /* Some file systems have nothing to sync a folder with. */
    bool synced = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
                  error_set(error, "cannot sync %s: %m", path);
    if (fd >= 0)
        close(fd);
    return synced;
}
