/* Showing how the rows that an AssertEqual got differ from those that it expects. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "control/plan/planner.h"
#include "include/report.pb-c.h"

struct some_rows {
    uint64_t count;
    const char **shown; /* as JSON */
    size_t shown_count;
};

struct difference {
    const char *file;
    const struct step *step;
    struct some_rows missing, unexpected;
};

/* It lives in the plan's arena. */
struct difference difference_of(const struct planned *planned, const Mismatch *mismatch);

void difference_print(FILE *out, const char *lead, const struct difference *difference);
json_t *difference_as_json(const struct difference *difference);
