/* Writing the frames that would be sent into a pcap file, at once, as tcpdump would. */
#include <fcntl.h>
#include <unistd.h>

#include "dataplane/net/udp_sink.h"
#include "dataplane/wire/capture.h"

struct capture_sink {
    struct op op;
    struct framer framer;
    struct buffer records;
};

/* The workers append to one file, and only a single write keeps their records apart. */
static bool append(int fd, struct str bytes, const UdpSink *plan, struct error *error)
{
    ssize_t written = write(fd, bytes.ptr, bytes.len);
    if (written < 0)
        return error_set(error, "cannot write %s: %m", plan->attachment->name);
    return (size_t)written == bytes.len ||
           error_set(error, "cannot write %s: there is no room left", plan->attachment->name);
}

/* A stream only adds, so it goes on with a capture that it wrote before. */
static bool start_capture(int fd, const UdpSink *plan, struct error *error)
{
    struct pcap_header found, header = {
                                  .magic = PCAP_MAGIC_US,
                                  .major_version = 2,
                                  .minor_version = 4,
                                  .snap_length = PCAP_MAX_FRAME,
                                  .link = PCAP_LINK_ETHERNET,
                              };
    struct str bytes = {(const char *)&header, sizeof header};
    ssize_t count = pread(fd, &found, sizeof found, 0);
    if (count <= 0)
        return append(fd, bytes, plan, error);
    return str_equal((struct str){(const char *)&found, (size_t)count}, bytes) ||
           error_set(error, "%s exists, and is not a capture that a stream can add to",
                     plan->attachment->name);
}

static void *capture_sink_share(const Operator *op, const struct job *job, struct error *error)
{
    (void)job;
    const UdpSink *plan = op->udp_sink;
    const char *path = *plan->temporary_path ? plan->temporary_path : plan->attachment->name;
    int fd =
        open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | (op->unbounded ? 0 : O_TRUNC), 0666);
    if (fd < 0) {
        error_set(error, "cannot create %s: %m", path);
        return NULL;
    }
    if (!start_capture(fd, plan, error)) {
        close(fd);
        return NULL;
    }
    return memcpy(must_alloc(sizeof fd), &fd, sizeof fd);
}

static void capture_sink_unshare(void *shared)
{
    close(*(int *)shared);
    free(shared);
}

static bool capture_sink_open(struct op *op, struct error *error)
{
    (void)error;
    ((struct capture_sink *)op)->framer = udp_sink_framer(op->plan->udp_sink);
    return true;
}

static void capture_sink_close(struct op *op)
{
    buffer_free(&((struct capture_sink *)op)->records);
}

static size_t write_payloads(struct op *op, const struct str *payloads, size_t count)
{
    struct capture_sink *self = (struct capture_sink *)op;
    struct framer *framer = &self->framer;
    struct pcap_record record = {
        .seconds = (uint32_t)(op_wall_us(op) / US_PER_SECOND),
        .fraction = (uint32_t)(op_wall_us(op) % US_PER_SECOND),
    };
    self->records.len = 0;
    for (size_t i = 0; i < count; i++) {
        for (framer_start(framer, payloads[i]); framer_has_more(framer);) {
            char *out =
                buffer_reserve(&self->records, sizeof record + LINK_HEADER_MAX + framer->mtu);
            record.length = record.wire_length = (uint32_t)framer_next(framer, out + sizeof record);
            memcpy(out, &record, sizeof record);
            self->records.len += sizeof record + record.length;
        }
    }
    struct error error = {0};
    if (append(*(int *)op->shared, buffer_view(&self->records), op->plan->udp_sink, &error))
        return count;
    op_fail(op, "%s", error.message);
    return 0;
}

static enum process_result capture_sink_process(struct op *op, const struct batch *batch,
                                                uint64_t *cursor)
{
    const struct capture_sink *self = (struct capture_sink *)op;
    return udp_sink_process(op, batch, cursor, self->framer.route.destination, write_payloads);
}

const struct op_class capture_sink_op = {
    .size = sizeof(struct capture_sink),
    .share = capture_sink_share,
    .unshare = capture_sink_unshare,
    .open = capture_sink_open,
    .close = capture_sink_close,
    .process = capture_sink_process,
};
