/* Finding the rows of a JSON file that is not one row to a line: an array, or indented objects. */
#pragma once

#include "dataplane/base/str.h"
#include "dataplane/format/layout.h"

enum layout json_layout_of(struct str start);

/* Zero is the start of a file. */
struct documents {
    size_t scanned; /* bytes of the unfinished row that have been seen */
    size_t depth;
    bool in_array;
    bool in_string;
    bool started; /* the row has more than white space */
};

/*
 * Like lines_split(), but for rows that end at a comma of the outer array or at a newline outside
 * any brackets. That byte is overwritten with a newline. Blank rows are returned too.
 */
size_t documents_split(struct documents *state, struct str *text, struct str *rows, size_t limit);
