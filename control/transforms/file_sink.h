/* The half of a sink that takes encoded records to files, or to standard output. */
#pragma once

#include "control/plan/planning.h"

#define FILE_ONLY_KEYS                                                                             \
    "num_shards", "suffix", "compression", "roll_size", "roll_interval", "temp_directory",         \
        "windowed_writes"
#define FILE_SINK_KEYS "path", FILE_ONLY_KEYS

/*
 * Reads FILE_SINK_KEYS, and follows `encode`, which is NULL after a mistake. Every file starts with
 * `header`, even one with no rows. It is "" or ends in a newline.
 */
bool plan_file_sink(struct planning *p, Operator *encode, const char *header);

/* For standard output or standard error. */
ConsoleSink *plan_console_sink(struct planning *p, int fd, const char *header);
