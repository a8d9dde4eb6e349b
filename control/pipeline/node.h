/* A step's settings: a tree of values that remember their place, whatever they were read from. */
#pragma once

#include "dataplane/base/arena.h"

enum node_kind {
    NODE_NULL,
    NODE_BOOL,
    NODE_INT,
    NODE_FLOAT,
    NODE_STRING,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    enum node_kind kind;
    uint32_t line;
    const char *key; /* in a map: the key that holds it, and that key's line */
    uint32_t key_line;

    const char *text; /* a scalar as it was written */
    size_t length;    /* of `text`, which may hold NUL */
    bool truth;       /* NODE_BOOL */
    const char *json; /* a number as JSON spells it, with all of its digits; NULL if it cannot */

    const struct node **items; /* a list's items, or a map's values */
    size_t count;
};

/* The value under `key`. NULL if there is none, if it is null, or if `map` is NULL or no map. */
const struct node *node_get(const struct node *map, const char *key);

static inline bool node_is_scalar(const struct node *node)
{
    return node->kind != NODE_LIST && node->kind != NODE_MAP;
}

/* For messages: "a list", "a mapping", or the scalar in quotes. */
const char *node_describe(struct arena *arena, const struct node *node);

struct node *node_new(struct arena *arena, enum node_kind kind, uint32_t line);

/* An item of a map already has its `key`. */
void node_add(struct arena *arena, struct node *container, const struct node *item);
