/* Showing how a job is going, and how it went. */
#pragma once

#include <jansson.h>

#include "control/job/supervisor.h"

/* One line that is redrawn in place, on a terminal. Zero is the start. */
struct progress_line {
    bool shown;
    int64_t drawn_ns;
    uint64_t rows_read;
};

void progress_draw(struct progress_line *line, const struct supervisor *job);
void progress_erase(struct progress_line *line);

/* To standard error. With `brief`, only what needs attention. */
void summary_print(const struct supervisor *job, bool brief);

json_t *summary_as_json(const struct supervisor *job);
