/* A batch's rows, copied into one block that outlives it: to cross a ring, or to wait their turn.
 */
#pragma once

#include "dataplane/data/batch.h"

struct parcel {
    struct parcel *next; /* for whichever list holds it */
    size_t size;         /* of all of it. Release it with free(). */
    char contents[];     /* no pointers */
};

/* Pruned columns stay so, and rows that have records keep them. `scratch` is for a moment. */
struct parcel *parcel_pack(struct arena *scratch, const struct batch *batch);

/* The rows again. They point into the parcel. */
struct batch *parcel_unpack(struct arena *arena, const struct parcel *parcel, const Type *type);

/* Frees a list of parcels. */
void parcels_free(void *parcels);

/* Rows that wait, first in first out. Zero is none. */
struct backlog {
    struct parcel *first;
    struct parcel *last;
    size_t bytes;
};

void backlog_push(struct backlog *backlog, struct parcel *parcel);

/* Hands the oldest over to the caller. NULL if there is none. */
struct parcel *backlog_pop(struct backlog *backlog);
