/*
 * Reading settings, with messages that give the file, the line, the step and the likely fix.
 *
 * After a mistake the getters return their fallback and the first message stays, so read all the
 * settings and then ask config_ok() once.
 */
#pragma once

#include "control/pipeline/node.h"
#include "dataplane/base/error.h"

struct config {
    struct arena *arena;
    struct error *error;
    const char *file;
    const char *step;       /* NULL outside any step */
    const struct node *map; /* NULL when there are no settings */
    uint32_t line;          /* blamed when something is missing */
};

static inline bool config_ok(const struct config *config)
{
    return !error_is_set(config->error);
}

/* Blames `at`, or the whole mapping if that is NULL. Returns false. */
PRINTF_LIKE(3)
bool config_fail(const struct config *config, const struct node *at, const char *format, ...);

/* The settings in a nested mapping, which may be NULL. */
struct config config_within(const struct config *config, const struct node *map);

/* Refuses any key that is not in the NULL-terminated list. */
bool config_allow(const struct config *config, const char *const *keys);
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline const struct node *config_get(const struct config *config, const char *key)
{
    return node_get(config->map, key);
}

/* `example` completes "add it, as in `key: ...`". */
const struct node *config_require(const struct config *config, const char *key,
                                  const char *example);

const char *config_string(const struct config *config, const char *key, const char *fallback);
bool config_bool(const struct config *config, const char *key, bool fallback);
int64_t config_int(const struct config *config, const char *key, int64_t least, int64_t most,
                   int64_t fallback);
double config_float(const struct config *config, const char *key, double least, double most,
                    double fallback);
int64_t config_duration_us(const struct config *config, const char *key, int64_t fallback);
int64_t config_positive_duration_us(const struct config *config, const char *key); /* required */
uint64_t config_bytes(const struct config *config, const char *key, uint64_t fallback);

/* The index of the value in the NULL-terminated list, in any letter case. */
int config_choice(const struct config *config, const char *key, const char *const *choices,
                  int fallback);

/* One scalar or a list of them, as a list. Empty if the key is missing. */
const struct node *config_list(const struct config *config, const char *key);

bool keys_include(const char *const *keys, const char *key);

/* A sentence for someone who typed none of `valid`: the likely one, or else all of them. */
const char *config_alternatives(struct arena *arena, const char *typed, const char *const *valid);
