/* A helper thread that looks out for a stream's next files, and hands them to the workers open. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "dataplane/runtime/op.h"

/* A file to read or, if `file.fd` is negative, something to tell the user, in `text`. */
struct sighting {
    InputFile file;
    char text[];
};

struct lookout {
    const FileSource *plan;
    const char *run;
    pthread_t thread;
    int sightings[2]; /* a pipe of pointers, so that a worker can sleep on it */
    sem_t room;       /* bounds the descriptors that wait in it */
    int wake_fd;
    _Atomic bool draining;
    _Atomic bool stopped;
};

struct lookout *lookout_start(const FileSource *plan, const char *run, struct error *error);
void lookout_stop(struct lookout *lookout);

/* For workers. Never waits. POLL_BUSY comes with a file, which the caller frees. */
enum poll_result lookout_take(struct lookout *lookout, struct op *op, struct sighting **sighting);
void sighting_free(struct sighting *sighting);

/* The rest is for the thread, which runs one of these two. */
void watch_patterns(struct lookout *lookout);
void watch_rotations(struct lookout *lookout);

/* Takes the descriptor. Waits while the workers are behind. */
void lookout_offer(struct lookout *lookout, int fd, const char *path);
PRINTF_LIKE(2) void lookout_notice(struct lookout *lookout, const char *format, ...);

/* Also ends early if `fd` is readable. Returns false when the next look is to be the last. */
bool lookout_sleep(struct lookout *lookout, int64_t duration_ns, int fd);
