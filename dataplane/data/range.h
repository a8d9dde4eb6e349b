#pragma once

#include "dataplane/base/base.h"
#include "dataplane/base/isa.h"

struct range {
    int64_t least;
    int64_t greatest;
};

/* Of one or more values. */
ISA_DECLARE(struct range, range_of, (const int64_t *values, size_t count));

static inline struct range range_of(const int64_t *values, size_t count)
{
    return ISA_PICK(range_of)(values, count);
}
