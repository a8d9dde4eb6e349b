/* The half of a source that takes records from files or a pipe. */
#pragma once

#include "control/plan/planning.h"

#define FILE_SOURCE_KEYS "path", "follow", "watch", "compression"

/* Reads FILE_SOURCE_KEYS. A decoder must follow. NULL after a mistake. */
FileSource *plan_file_source(struct planning *p, Syntax *syntax);
