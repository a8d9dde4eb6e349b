/*
 * The one error convention: a function that can fail takes a `struct error`, and returns false or
 * NULL after filling it in. The first message stays, so a caller may make several calls and check
 * once.
 */
#pragma once

#include "dataplane/base/base.h"

struct error {
    char message[1024];
};

/* Returns false, for `return error_set(...)`. Use %m for errno. */
PRINTF_LIKE(2) bool error_set(struct error *error, const char *format, ...);

static inline bool error_is_set(const struct error *error)
{
    return error->message[0] != '\0';
}
