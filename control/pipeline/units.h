/* Durations and sizes as people type them, in a pipeline or on the command line. */
#pragma once

#include "dataplane/base/arena.h"

#define DURATION_HINT "Write it like 500ms, 10s, 5m, 2h or 1d."
#define SIZE_HINT "Write it like 500K, 64M or 2GB."

/* A bare number is seconds. It may be negative, and up to 10,000 years. */
bool duration_parse(const char *text, int64_t *duration_us);

/* A bare number is bytes. K, M, G and T are powers of 1024, with or without B or iB. */
bool size_parse(const char *text, uint64_t *bytes);

const char *duration_format(struct arena *arena, int64_t duration_us);
const char *size_format(struct arena *arena, uint64_t bytes);

/* With commas between the thousands. */
const char *count_format(struct arena *arena, uint64_t count);
