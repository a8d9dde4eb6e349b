/* What the parts of `millrace init` share. */
#pragma once

#include "control/transforms/formats.h"
#include "dataplane/base/buffer.h"

/* What a file turns out to hold. */
struct findings {
    uint16_t port; /* for a capture: the one that most of its datagrams went to */
    enum format_name format;
    const Type *schema; /* for JSON and CSV */
    char decimal;       /* for CSV, if its numbers need one */
    const char *doubt;  /* what had to be guessed, for the user to check */
};

bool init_study(struct arena *arena, const char *path, struct findings *findings,
                struct error *error);

/* Appends a pipeline that reads `path`, and writes JSON to `output`. */
void init_compose(struct buffer *yaml, const char *path, const struct findings *findings,
                  const char *output);
