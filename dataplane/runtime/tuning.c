#include "dataplane/runtime/tuning.h"

#include "include/bounds.h"

struct tuning tuning = {
    .ring_slots = 8,
    .partial_bytes = 16 * MIB,
    .parcel_bytes = 128 * KIB,
    .spare_bytes = MIB,
};
