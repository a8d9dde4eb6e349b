#include "dataplane/watch/feed.h"

#include <poll.h>
#include <sys/stat.h>

#include "dataplane/storage/growth.h"
#include "include/bounds.h"

void feed_close(struct feed *feed)
{
    sighting_free(feed->current);
    sighting_free(feed->next);
}

enum poll_result feed_next(struct feed *feed, const InputFile **file)
{
    struct op *op = feed->op;
    if (op->plan->file_source->ordered && !op_is_sole_reader(op))
        return POLL_DONE;
    op->wait_fd = feed->lookout->sightings[0];
    enum poll_result result = POLL_BUSY;
    if (!feed->again) {
        if (!feed->next)
            result = lookout_take(feed->lookout, op, &feed->next);
        sighting_free(feed->current);
        feed->current = feed->next;
        feed->next = NULL;
    }
    feed->again = false;
    *file = feed->current ? &feed->current->file : NULL;
    return result;
}

static bool has_begun(const struct feed *feed)
{
    struct stat status;
    struct pollfd later = {.fd = feed->lookout->sightings[0], .events = POLLIN};
    return (fstat(feed->next->file.fd, &status) == 0 && status.st_size) || poll(&later, 1, 0) > 0;
}

/* A program goes on writing to a file that has been renamed, until it is told to open the new one.
 */
bool feed_has_moved_on(struct feed *feed, int64_t quiet_ns)
{
    if (!feed->next)
        lookout_take(feed->lookout, feed->op, &feed->next);
    if (!feed->next)
        return false;
    feed->op->wait_fd = -1;
    return has_begun(feed) &&
           (quiet_ns >= UNSURE_QUIET_NS || file_writers(feed->current->file.fd) == WRITERS_NONE);
}

void feed_finish(struct feed *feed, const struct reader *reader)
{
    if (!reader->truncated)
        return;
    feed->again = true;
    op_notice(feed->op, "%s was truncated, so it is read from its start", reader->file->path);
}
