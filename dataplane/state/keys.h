/* A batch's keys, encoded and hashed, and the way from a key to the worker that owns it. */
#pragma once

#include "dataplane/data/batch.h"

/* Keys belong to groups, and groups to workers, so state can move when their number changes. */
#define KEY_GROUP_BITS 10
#define KEY_HASH_BITS 40
#define MAX_KEY_WORDS ((1UL << (64 - KEY_HASH_BITS)) - 1)

/* A key's length in words, above its hash: one comparison rejects nearly every other key. */
typedef uint64_t key_header;

struct key {
    key_header header;
    const uint64_t *words; /* the fields, as codec.h lays them out, then zeros */
};

static inline size_t key_word_count(key_header header)
{
    return header >> KEY_HASH_BITS;
}

static inline uint32_t key_group(key_header header)
{
    return (header >> (KEY_HASH_BITS - KEY_GROUP_BITS)) & ((1U << KEY_GROUP_BITS) - 1);
}

/* Workers are numbered node by node, so a range of groups is a node's, and part of it a core's. */
static inline uint32_t key_owner(key_header header, uint32_t worker_count)
{
    return key_group(header) * worker_count >> KEY_GROUP_BITS;
}

/* Fills in a key for each row; they point into `storage`. A key that is too long fails its row. */
void keys_encode(const struct vec *fields, size_t field_count, uint64_t seed,
                 struct buffer *storage, struct key *keys, struct faults *faults);
