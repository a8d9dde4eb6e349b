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

/* What the operator's instances share. Any thread may use it. */
struct post_office;

/* Hands the caller's reference over to the node whose first worker this is. */
void side_input_publish(struct post_office *office, uint32_t worker, struct edition *edition);

/* Has some worker tell the user why a refresh failed. */
void side_input_warn(struct post_office *office, const struct error *reason);

/* Takes the edition that a job with one worker has made. */
struct edition *side_input_collect(struct post_office *office);
