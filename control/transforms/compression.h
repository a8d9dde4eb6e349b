/* The `compression` key, which readers and writers of files share. */
#pragma once

#include "control/plan/planning.h"

/* Returns false, and leaves `compression` alone, if the key is absent or `auto`. */
bool compression_given(const struct config *config, Compression *compression);
