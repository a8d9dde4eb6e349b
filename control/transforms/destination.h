/* The part of a sink's `path` that rows fill in: `{country}` and `{window_start:%Y/%m/%d}`. */
#pragma once

#include "control/plan/planning.h"

/* Parses the sink's `prefix` into its `parts`, and has the encoder pass on the values they need. */
bool plan_destination(struct planning *p, FileSink *sink, Operator *encode, const struct node *at);
