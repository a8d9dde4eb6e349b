/* A worker's way of telling control things, without ever waiting for it. */
#pragma once

#include "dataplane/base/buffer.h"
#include "include/report.pb-c.h"
#include "include/shared.h"

struct reporter {
    struct byte_ring *ring;
    int doorbell_fd;
    struct buffer backlog; /* what has not fitted in the ring yet */
    size_t sent;
};

void reporter_add(struct reporter *reporter, const Report *report);

/* Moves the backlog into the ring, as far as it fits. Returns whether any of it moved. */
bool reporter_flush(struct reporter *reporter);

static inline size_t reporter_backlog(const struct reporter *reporter)
{
    return reporter->backlog.len - reporter->sent;
}
