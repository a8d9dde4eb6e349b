#include "dataplane/runtime/reporter.h"

#include <sys/eventfd.h>

void reporter_add(struct reporter *reporter, const Report *report)
{
    uint32_t size = (uint32_t)report__get_packed_size(report);
    char *end = buffer_reserve(&reporter->backlog, sizeof size + size);
    memcpy(end, &size, sizeof size);
    report__pack(report, (uint8_t *)end + sizeof size);
    reporter->backlog.len += sizeof size + size;
}

bool reporter_flush(struct reporter *reporter)
{
    size_t waiting = reporter_backlog(reporter);
    if (LIKELY(!waiting))
        return false;
    size_t count = byte_ring_write(reporter->ring,
                                   (struct str){reporter->backlog.data + reporter->sent, waiting});
    if (!count)
        return false;
    eventfd_write(reporter->doorbell_fd, 1);
    reporter->sent += count;
    if (2 * reporter->sent >= reporter->backlog.len) {
        buffer_consume(&reporter->backlog, reporter->sent);
        reporter->sent = 0;
    }
    return true;
}
