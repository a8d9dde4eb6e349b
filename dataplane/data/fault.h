/* The rows of a batch that have failed, and why. */
#pragma once

#include "dataplane/base/arena.h"
#include "include/report.pb-c.h"

struct fault {
    Reason reason;
    const char *message; /* valid UTF-8; NULL for a row that has not failed */
};

/* Start with the first two fields set. Until a row fails, this costs nothing. */
struct faults {
    struct arena *arena;
    uint32_t row_count;
    uint32_t failed_count;
    struct fault *rows; /* NULL while `failed_count` is 0 */
};

/* A row's first fault is the one that stays. */
COLD PRINTF_LIKE(4) void faults_add(struct faults *faults, size_t row, Reason reason,
                                    const char *format, ...);

static inline bool faults_has(const struct faults *faults, size_t row)
{
    return faults->rows && faults->rows[row].message;
}
