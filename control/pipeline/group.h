/* Expanding Beam YAML's chains and composites into the steps of a graph. */
#pragma once

#include "control/pipeline/config.h"
#include "control/pipeline/graph.h"

/* The outputs that something refers to, under the name that a group knows them by. */
struct feed {
    const char *name;
    struct step_input *inputs;
    size_t count;
};

struct feeds {
    struct feed *list;
    size_t count;
};

/* What can be read from a member of a group. */
struct outlets {
    struct feed main; /* no inputs if there is no single output */
    struct feeds named;
    bool open; /* any other name is that of an output of `step`, which the planner will check */
    size_t step;
};

/* A transform of a group. It is expanded when it is first referred to, so order does not matter. */
struct member {
    const struct node *spec;
    const char *label; /* its name, or else its type */
    bool chained;      /* its input is the member before it */
    bool expanding;
    bool expanded;
    bool mocked;                /* a test has supplied its outlets */
    struct feeds mocked_inputs; /* a test's, in place of its own */
    struct outlets outlets;
};

/* A chain or a composite. */
struct group {
    struct graph *graph;
    struct config config;
    const char *prefix;
    struct feeds inputs;
    const struct node *source_windowing;
    struct member *members;
    size_t member_count;
    size_t chain_length;
};

/* Lists the members of the group that `config` holds, and expands none of them. */
bool group_open(struct group *group);

/* Then expands all of them. */
bool group_expand(struct group *group, struct outlets *outlets);

/*
 * The member that `NAME` or `NAME.OUTPUT` refers to, or NULL after a mistake. `*output` is NULL for
 * the main one.
 */
struct member *group_find(struct group *group, const struct config *config,
                          const struct node *reference, const char **output);

/* Adds what a reference, or a list or mapping of them, stands for, and expands what that needs. */
bool group_resolve(struct group *group, const struct config *config, const struct node *reference,
                   struct feed *feed);

/* Likewise for all that a member reads. */
bool group_resolve_inputs(struct group *group, struct member *member, struct feed *feed);

/* Adds a step that the file does not spell out. `config` gives its name and line. */
struct feed group_add_step(struct group *group, const struct config *config, const char *type,
                           const struct node *settings, struct feed input);
