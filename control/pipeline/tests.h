/* A file's `tests`. Each becomes a pipeline: its mocks, the steps under test, and AssertEqual. */
#pragma once

#include "control/pipeline/graph.h"
#include "dataplane/base/error.h"

struct pipeline_test {
    const char *name;
    uint32_t line;
    struct graph graph;
};

/* Fails if there is no test. */
bool tests_load(struct arena *arena, const char *path, struct pipeline_test **tests, size_t *count,
                struct error *error);
