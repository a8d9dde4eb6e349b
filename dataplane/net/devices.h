/* The devices of a job. Steps that give the same `device` share one. */
#pragma once

#include "dataplane/net/device.h"
#include "dataplane/runtime/op.h"

/* An operator's use of a device. */
struct device_use {
    struct device *device;
    size_t listener;                  /* a source's, on every queue */
    const struct neighbour *next_hop; /* a sink's; NULL if it needs no resolving */
};

/*
 * The `share` and `unshare` of the operators on devices; what they share is a `struct device_use`.
 * The first call starts DPDK and opens all the job's devices, and the last closes them.
 */
void *devices_share(const Operator *plan, const struct job *job, struct error *error);
void devices_unshare(void *shared);
