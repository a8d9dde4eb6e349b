/*
 * The text being compiled, and its first mistake. After one, each stage carries on with a harmless
 * stand-in (the end of the text, the literal None), so only the last caller has to check.
 */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/error.h"

struct source {
    struct arena *arena;
    struct str text; /* padded, and ends in NUL */
    struct error error;
};

/* The message is whole sentences. It is followed by the line, with a mark under `at`. */
PRINTF_LIKE(3) void source_refuse(struct source *source, const char *at, const char *format, ...);
