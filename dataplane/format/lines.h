/* Finding the lines in a run of bytes. */
#pragma once

#include "dataplane/base/isa.h"
#include "dataplane/base/str.h"

/*
 * Takes up to `limit` complete lines off the front of the padded `*text`, and returns how many.
 * A line is without its LF or CRLF, so a control character always follows it in memory: the JSON
 * decoder relies on that.
 */
ISA_DECLARE(size_t, lines_split, (struct str * text, struct str *lines, size_t limit));

static inline size_t lines_split(struct str *text, struct str *lines, size_t limit)
{
    return ISA_PICK(lines_split)(text, lines, limit);
}

/* Only spaces, tabs and carriage returns: not a row, in JSON lines. */
static inline bool line_is_blank(struct str line)
{
    for (size_t i = 0; i < line.len; i++)
        if (line.ptr[i] != ' ' && line.ptr[i] != '\t' && line.ptr[i] != '\r')
            return false;
    return true;
}
