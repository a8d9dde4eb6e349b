/* A copy of the frames that arrive on a kernel interface, through an AF_PACKET ring. */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/error.h"
#include "dataplane/wire/frame.h"

struct packet_ring {
    int fd; /* readable while the ring holds a frame, even one that was read but not released */
    enum link_type link;
    char *slots;
    size_t next;     /* these two only count up */
    size_t released; /* the slots from here to `next` are still in use */
};

/* `filter` is in tcpdump's language, and applies behind VLAN tags too. Close it either way. */
bool packet_ring_open(struct packet_ring *ring, const char *interface, const char *filter,
                      struct error *error);
void packet_ring_close(struct packet_ring *ring);

/* False if there is no frame. One that is too long for its slot is put in the arena. */
bool packet_ring_read(struct packet_ring *ring, struct arena *arena, struct frame *frame);

/* Hands the frames that were read back to the kernel. */
void packet_ring_release(struct packet_ring *ring);

/* How many frames that passed the filter have found the ring full since the last call. */
uint32_t packet_ring_drops(struct packet_ring *ring);
