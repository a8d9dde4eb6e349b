/* From a step's `path` to the files, or the pipe, that it reads. */
#pragma once

#include "control/plan/planning.h"

/* Expands patterns (`*`, `?`, `[...]` and `**`), in the order of the names. `-` is standard input.
 */
bool input_files_find(struct planning *p, FileSource *source);

/* Copies all of a pipe to a temporary file, which can be read more than once. */
bool input_file_spool(InputFile *file, struct error *error);

/* Waits for more of a pipe, and adds it to its `head`. Returns whether to hope for yet more. */
bool input_file_peek(struct arena *arena, InputFile *file, struct error *error);
