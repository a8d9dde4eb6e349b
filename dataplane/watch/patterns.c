/*
 * Finding the files that are new and complete. It lists rather than listens, which also works where
 * the kernel hears of no changes, as on a network file system.
 */
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "dataplane/storage/growth.h"
#include "dataplane/storage/pattern.h"
#include "dataplane/watch/lookout.h"
#include "include/bounds.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* However many files there are, listing them takes at most this share of a core. */
#define LISTING_SHARE 100

/* A folder that is away for a moment does not come back as new files. */
#define REMEMBER_NS (3600 * NS_PER_SECOND)

/* A file stays itself when it is renamed. Its birth tells it from a later one with its inode. */
struct file_identity {
    uint64_t device;
    uint64_t inode;
    uint64_t birth;
};

struct known_file {
    struct file_identity identity;
    struct known_file *next;
    uint64_t size;
    int64_t modified_ns;
    int64_t steady_since_ns;
    int64_t seen_ns;
    bool taken;
    bool noticed;
};

struct watch {
    struct lookout *lookout;
    void *tree; /* of the known files */
    struct known_file *files;
    int64_t now_ns;
    bool last_look;
    bool listing_noticed;
};

static int by_identity(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct file_identity));
}

static int64_t nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec);
}

/* Where no birth is recorded, the name has to stand in for it. */
static struct known_file *find_known(struct watch *w, const char *path, const struct statx *status)
{
    struct file_identity identity = {
        makedev(status->stx_dev_major, status->stx_dev_minor),
        status->stx_ino,
        status->stx_mask & STATX_BTIME ? (uint64_t)nanoseconds(status->stx_btime)
                                       : XXH3_64bits(path, strlen(path)),
    };
    struct known_file **found = tfind(&identity, &w->tree, by_identity);
    if (found)
        return *found;
    struct known_file *file = must_alloc(sizeof *file);
    *file = (struct known_file){.identity = identity, .next = w->files};
    found = tsearch(file, &w->tree, by_identity);
    ASSERT(found);
    return w->files = file;
}

static void forget(struct watch *w, int64_t seen_before_ns)
{
    for (struct known_file **link = &w->files, *file; (file = *link);) {
        if (file->seen_ns >= seen_before_ns) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        tdelete(file, &w->tree, by_identity);
        free(file);
    }
}

static bool is_complete(const struct watch *w, const struct known_file *file, int fd)
{
    enum writers writers = file_writers(fd);
    return writers == WRITERS_NONE ||
           (writers == WRITERS_UNKNOWN && w->now_ns - file->steady_since_ns >= UNSURE_QUIET_NS);
}

static void take_if_complete(struct watch *w, struct known_file *file, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        if (errno != ENOENT && !file->noticed)
            lookout_notice(w->lookout, "cannot read %s yet: %m", path);
        file->noticed = true;
        return;
    }
    struct stat status;
    file->taken = fstat(fd, &status) == 0 && status.st_ino == file->identity.inode &&
                  (uint64_t)status.st_size == file->size && is_complete(w, file, fd);
    if (file->taken) {
        file->noticed = false;
        lookout_offer(w->lookout, fd, path);
        return;
    }
    close(fd);
    if (w->last_look)
        lookout_notice(w->lookout, "%s may still be being written, so it was not read", path);
}

/* The planner refuses what it can see of this, but a link can lead anywhere. */
static bool is_own(const struct watch *w, const char *name)
{
    return str_starts_with(str_of(name), STR(TEMPORARY_PREFIX)) || strstr(name, w->lookout->run);
}

static void look_at(struct watch *w, const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &status) < 0 ||
        !S_ISREG(status.stx_mode) || !status.stx_size || is_own(w, basename(path)))
        return;
    struct known_file *file = find_known(w, path, &status);
    file->seen_ns = w->now_ns;
    if (file->taken) {
        if (file->size != status.stx_size && !file->noticed)
            lookout_notice(w->lookout,
                           "%s has changed since it was read, and is not read again. Write files "
                           "under a hidden name and rename them, or give `watch` a longer time.",
                           path);
        file->noticed |= file->size != status.stx_size;
        return;
    }
    if (file->size != status.stx_size || file->modified_ns != nanoseconds(status.stx_mtime)) {
        file->size = status.stx_size;
        file->modified_ns = nanoseconds(status.stx_mtime);
        file->steady_since_ns = w->now_ns;
    }
    if (w->last_look ||
        w->now_ns - file->steady_since_ns >= w->lookout->plan->watch_interval_us * NS_PER_US)
        take_if_complete(w, file, path);
}

static void look(struct watch *w)
{
    const FileSource *plan = w->lookout->plan;
    struct arena arena = {0};
    struct error error = {0};
    w->now_ns = clock_monotonic_ns();
    for (size_t i = 0; i < plan->n_watched; i++) {
        struct paths paths = pattern_find(&arena, plan->watched[i], &error);
        for (size_t j = 0; j < paths.count && !w->lookout->stopped; j++)
            look_at(w, paths.list[j]);
    }
    if (error_is_set(&error) && !w->listing_noticed)
        lookout_notice(w->lookout, "%s", error.message);
    w->listing_noticed = error_is_set(&error);
    forget(w, w->now_ns - REMEMBER_NS);
    arena_free(&arena);
}

static int64_t thread_time_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

void watch_patterns(struct lookout *lookout)
{
    struct watch w = {.lookout = lookout};
    while (!w.last_look) {
        int64_t before_ns = thread_time_ns();
        look(&w);
        int64_t rest_ns = (thread_time_ns() - before_ns) * LISTING_SHARE;
        w.last_look =
            !lookout_sleep(lookout, MAX(lookout->plan->watch_interval_us * NS_PER_US, rest_ns), -1);
    }
    if (!lookout->stopped)
        look(&w);
    forget(&w, INT64_MAX);
}
