/* A lock-free pipe between one writer and one reader. It holds no pointers, so processes can share
 * it. */
#pragma once

#include <stdatomic.h>

#include "dataplane/base/str.h"

#define BYTE_RING_CAPACITY (1024 * 1024UL)

/* Zero is an empty ring. */
struct byte_ring {
    CACHE_ALIGNED _Atomic uint64_t written; /* by the writer */
    CACHE_ALIGNED _Atomic uint64_t read;    /* by the reader */
    CACHE_ALIGNED char data[BYTE_RING_CAPACITY];
};

/* Writes as much as fits, and returns how much that was. */
size_t byte_ring_write(struct byte_ring *ring, struct str bytes);

/* The oldest unread bytes that lie side by side. They stay until byte_ring_consume(). */
struct str byte_ring_peek(struct byte_ring *ring);
void byte_ring_consume(struct byte_ring *ring, size_t count);
