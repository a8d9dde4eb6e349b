/* Event time: microseconds since 1970, UTC. */
#pragma once

#include "dataplane/base/clock.h"
#include "dataplane/base/str.h"

/* A row's time lies in the years 1 to 9999. */
#define TIMESTAMP_FIRST (-62135596800 * US_PER_SECOND)
#define TIMESTAMP_LAST (253402300800 * US_PER_SECOND - 1)

/* Watermarks, and the end of the global window, reach further, but leave room for arithmetic. */
#define TIME_MIN (-(1LL << 62))
#define TIME_MAX (1LL << 62)

#define TIMESTAMP_TEXT_MAX 48

/*
 * Reads ISO 8601 and its everyday spellings: a date, then optionally a time after `T` or a
 * space, with or without seconds, a fraction and a zone. With no zone the time is UTC.
 */
bool timestamp_parse(struct str text, int64_t *time_us);

/* "2024-01-01T00:00:00Z", with a fraction if there is one. Returns `out`. */
const char *timestamp_format(char out[TIMESTAMP_TEXT_MAX], int64_t time_us);
