/* What a Join's settings say, whichever of Beam's forms they take. */
#pragma once

#include "control/plan/planning.h"

/* A field of one of the step's inputs. */
struct input_field {
    size_t input;
    int index; /* -1 if the input has no rows, and so no fields */
};

struct equality {
    struct input_field a, b;
    const struct node *at;
};

struct output_field {
    const char *name; /* NULL for the members that have no field of their own */
    struct input_field from;
};

struct join_settings {
    struct equality *equalities;
    size_t equality_count;
    struct output_field *outputs;
    size_t output_count;
    bool *whole;      /* for each input: all of its fields are wanted */
    bool *outer;      /* for each input: its rows are kept without a partner */
    bool left, right; /* every join of two is a left one, or a right one */
};

bool join_settings_read(struct planning *p, struct join_settings *settings);
