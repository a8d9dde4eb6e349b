/*
 * Listens, and takes turns among the clients that have sent something. Nothing is read while the
 * stage is busy, so TCP itself pushes back on the senders.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dataplane/net/connection.h"
#include "dataplane/net/delivery.h"
#include "dataplane/net/sockets.h"
#include "dataplane/net/tcp.h"
#include "include/bounds.h"

/* A drain takes what is on its way, but does not chase a sender that never stops. */
#define DRAIN_BYTES (16 * MIB)

#define ACCEPT_RETRY_NS (100 * NS_PER_MS)

struct client {
    struct connection connection;
    uint64_t drain_limit; /* for `received_bytes`; 0 until the drain comes to it */
    TAILQ_ENTRY(client) link;
};

struct tcp_source {
    struct op op;
    int listener;
    int events;
    TAILQ_HEAD(, client) clients; /* oldest first */
    size_t client_count;
    size_t most_clients;
    int64_t paused_until_ns; /* the listener is not watched; 0 if it is */
    bool crowd_noticed;
    struct inbox inbox;
    struct delivery delivery;
};

static bool watch(struct tcp_source *self, int fd, struct client *client)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = client};
    return epoll_ctl(self->events, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool source_open(struct op *op, struct error *error)
{
    struct tcp_source *self = (struct tcp_source *)op;
    self->listener = self->events = -1;
    TAILQ_INIT(&self->clients);
    self->inbox.packed.layout = op->plan->tcp_source->packed;
    if (!op_is_sole_reader(op))
        return true;

    /* The other half of the descriptors is for the rest of the job. */
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    self->most_clients = MIN(MAX_CONNECTIONS, files.rlim_cur / 2);

    struct ip_addr address = ip_of(op->plan->tcp_source->address);
    uint16_t port = (uint16_t)op->plan->tcp_source->port;
    if ((self->listener = socket_open(address, SOCK_STREAM, error)) < 0)
        return false;
    socket_set(self->listener, SOL_SOCKET, SO_REUSEADDR, 1);
    socket_set(self->listener, SOL_SOCKET, SO_KEEPALIVE, 1);
    if (!socket_bind(self->listener, address, port, 0, error))
        return false;
    char endpoint[ENDPOINT_TEXT_MAX];
    endpoint_format(endpoint, address, port);
    if (listen(self->listener, MAX_CONNECTIONS) < 0 ||
        (self->events = epoll_create1(EPOLL_CLOEXEC)) < 0 || !watch(self, self->listener, NULL))
        return error_set(error, "cannot listen on %s: %m", endpoint);
    op->wait_fd = self->events;
    op_notice(op, "listening on %s", endpoint);
    return true;
}

static void drop_client(struct tcp_source *self, struct client *client)
{
    TAILQ_REMOVE(&self->clients, client, link);
    self->client_count--;
    close(client->connection.fd);
    buffer_free(&client->connection.unfinished);
    free(client);
}

static void source_close(struct op *op)
{
    struct tcp_source *self = (struct tcp_source *)op;
    while (self->client_count)
        drop_client(self, TAILQ_FIRST(&self->clients)); // NOLINT(*.Malloc): it is unlinked first
    if (self->listener >= 0)
        close(self->listener);
    if (self->events >= 0)
        close(self->events);
    inbox_free(&self->inbox);
}

/* Returns false if some have to wait in the kernel's queue. */
static bool accept_clients(struct tcp_source *self)
{
    while (self->client_count < self->most_clients) {
        union socket_address peer = {0};
        int fd = accept4(self->listener, &peer.any, &(socklen_t){sizeof peer},
                         SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0)
            return errno == EAGAIN || errno == ECONNABORTED;
        struct client *client = must_zalloc(sizeof *client);
        client->connection = (struct connection){
            .fd = fd, .sender = socket_address_ip(&peer), .sender_port = ntohs(peer.v4.sin_port)};
        TAILQ_INSERT_TAIL(&self->clients, client, link);
        self->client_count++;
        if (!watch(self, fd, client))
            op_fail(&self->op, "cannot watch a connection: %m");
    }
    return false;
}

static void pause_accepting(struct tcp_source *self)
{
    epoll_ctl(self->events, EPOLL_CTL_DEL, self->listener, NULL);
    self->paused_until_ns = op_now_ns(&self->op) + ACCEPT_RETRY_NS;
    if (!self->crowd_noticed)
        op_notice(&self->op, "%zu connections are open, and more must wait until some close",
                  self->client_count);
    self->crowd_noticed = true;
}

static enum poll_result receive(struct tcp_source *self)
{
    if (self->paused_until_ns && op_now_ns(&self->op) >= self->paused_until_ns &&
        watch(self, self->listener, NULL))
        self->paused_until_ns = 0;
    struct epoll_event events[INBOX_CONNECTIONS];
    int count = epoll_wait(self->events, events, INBOX_CONNECTIONS, 0);
    for (int i = 0; i < count; i++) {
        struct client *client = events[i].data.ptr;
        if (!client && !accept_clients(self))
            pause_accepting(self);
        if (client && connection_read(&client->connection, &self->inbox, (size_t)(count - i)) ==
                          CONNECTION_ENDED)
            drop_client(self, client);
    }
    return count > 0 ? POLL_BUSY : POLL_IDLE;
}

/* Empties the connections one by one. Clients that were waiting get their turn too. */
static enum poll_result drain(struct tcp_source *self)
{
    if (self->listener >= 0 && (accept_clients(self) || !self->client_count)) {
        close(self->listener);
        self->listener = -1;
    }
    struct client *client = TAILQ_FIRST(&self->clients);
    if (!client)
        return POLL_DONE;
    struct connection *connection = &client->connection;
    int waiting = 0;
    if (!client->drain_limit && ioctl(connection->fd, FIONREAD, &waiting) == 0)
        client->drain_limit = connection->received_bytes + (uint64_t)waiting + DRAIN_BYTES;
    if (connection->received_bytes >= client->drain_limit ||
        connection_read(connection, &self->inbox, 1) != CONNECTION_BUSY) {
        connection_cut(connection, &self->inbox);
        drop_client(self, client);
    }
    return POLL_BUSY;
}

static enum poll_result source_poll(struct op *op)
{
    struct tcp_source *self = (struct tcp_source *)op;
    struct inbox *inbox = &self->inbox;
    struct delivery *delivery = &self->delivery;
    if (self->events < 0)
        return POLL_DONE;
    if (delivery->next == delivery->end) {
        inbox_reset(inbox);
        enum poll_result result = op_draining(op) ? drain(self) : receive(self);
        counter_add(&op->counters->bytes, inbox->received_bytes);
        op->progress.watermark = MAX(op->progress.watermark, op_wall_us(op));
        if (!inbox->run_count)
            return result;
        *delivery = (struct delivery){
            .next = inbox->runs,
            .end = inbox->runs + inbox->run_count,
            .received_us = op->progress.watermark,
        };
    }
    delivery_emit(op, op->plan->tcp_source, delivery);
    return POLL_BUSY;
}

const struct op_class tcp_source_op = {
    .size = sizeof(struct tcp_source),
    .open = source_open,
    .close = source_close,
    .poll = source_poll,
};
