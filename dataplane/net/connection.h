/* One client's bytes, cut into runs of whole lines or packed messages. Each run is then treated as
 * a datagram. */
#pragma once

#include "dataplane/base/buffer.h"
#include "dataplane/format/binary.h"
#include "dataplane/net/datagram.h"

#define INBOX_CONNECTIONS 64

/* What some connections have yielded. It lasts until it is reset. Zero is empty. */
struct inbox {
    struct buffer text;
    struct datagram runs[2 * INBOX_CONNECTIONS];
    size_t run_count;
    struct buffer joined[2 * INBOX_CONNECTIONS]; /* lines that came in several parts */
    size_t joined_count;
    uint64_t received_bytes;
    size_t unfinished_bytes;     /* in all connections; not reset */
    struct binary_walker packed; /* its layout is set if the bytes are not lines */
};

struct connection {
    int fd;
    struct ip_addr sender;
    uint16_t sender_port;
    struct buffer unfinished; /* the start of a line */
    uint64_t received_bytes;
    bool skipping; /* the rest of a line that was too long */
};

enum connection_state {
    CONNECTION_BUSY,
    CONNECTION_QUIET,
    CONNECTION_ENDED,
};

void inbox_reset(struct inbox *inbox);
void inbox_free(struct inbox *inbox);

/* Reads once, without waiting. `sharers` connections, this one included, are yet to use the inbox.
 */
enum connection_state connection_read(struct connection *connection, struct inbox *inbox,
                                      size_t sharers);

/* For a connection that is given up: what it has of a line becomes a failed row. */
void connection_cut(struct connection *connection, struct inbox *inbox);
