#include "dataplane/base/byte_ring.h"

size_t byte_ring_write(struct byte_ring *ring, struct str bytes)
{
    uint64_t written = atomic_load_explicit(&ring->written, memory_order_relaxed);
    uint64_t used = written - atomic_load_explicit(&ring->read, memory_order_acquire);
    size_t count = MIN(bytes.len, BYTE_RING_CAPACITY - used);
    size_t at = written % BYTE_RING_CAPACITY;
    size_t before_wrap = MIN(count, BYTE_RING_CAPACITY - at);
    memcpy(ring->data + at, bytes.ptr, before_wrap);
    memcpy(ring->data, bytes.ptr + before_wrap, count - before_wrap);
    atomic_store_explicit(&ring->written, written + count, memory_order_release);
    return count;
}

struct str byte_ring_peek(struct byte_ring *ring)
{
    uint64_t read = atomic_load_explicit(&ring->read, memory_order_relaxed);
    uint64_t used = atomic_load_explicit(&ring->written, memory_order_acquire) - read;
    size_t at = read % BYTE_RING_CAPACITY;
    return (struct str){ring->data + at, MIN(used, BYTE_RING_CAPACITY - at)};
}

void byte_ring_consume(struct byte_ring *ring, size_t count)
{
    atomic_fetch_add_explicit(&ring->read, count, memory_order_release);
}
