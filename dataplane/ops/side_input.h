/*
 * Side inputs: tables that every worker can search.
 *
 * The first worker of each NUMA node is sent all the rows, and builds that node's table. A finished
 * table is an edition, which never changes. It is posted to each of the node's workers, and the
 * last of them to let go of it frees it, so nobody ever waits for anybody.
 */
#pragma once

#include "dataplane/runtime/op.h"
#include "dataplane/state/table.h"

struct edition {
    struct table *table; /* an entry's state is a `struct list` of rows */
    _Atomic uint32_t references;
};

void edition_release(struct edition *edition);

struct side_input;

/* The instance on `reader`'s worker. */
struct side_input *side_input_subscribe(const struct op *reader, uint32_t id);

/* For a reader whose input has ended, so that it keeps no old edition alive. */
void side_input_unsubscribe(struct side_input *self, struct edition **edition);

/* Swaps the caller's edition, which may be NULL, for a newer one if there is one. */
void side_input_follow(struct side_input *self, struct edition **edition);

/* These two may be called from any thread, on the instance of a node's first worker. */
void side_input_publish(struct side_input *self, struct edition *edition);
void side_input_warn(struct side_input *self, const char *reason);

/* Takes the edition that a job with one worker has made, from what its operator shared. */
struct edition *side_input_collect(void *shared);
