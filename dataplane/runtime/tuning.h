/* Sizes that no result depends on. The simulator makes them tiny, to reach what is rare. */
#pragma once

#include "dataplane/base/base.h"

struct tuning {
    /* A power of two. A message can stand for megabytes, so short rings keep both cores busy. */
    uint32_t ring_slots;
    /* Combine keeps no more back for other workers: by then few rows find their key there. */
    size_t partial_bytes;
    /* A bounded job sends pieces when it has this much, which is still in the cache. */
    size_t parcel_bytes;
    /* Less garbage than this in a step's state is not worth a copy. */
    size_t spare_bytes;
};

/* Constant while a job runs. */
extern struct tuning tuning;
