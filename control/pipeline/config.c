#include "control/pipeline/config.h"

#include <errno.h>
#include <strings.h>

#include "control/pipeline/units.h"
#include "dataplane/base/number.h"
#include "dataplane/base/suggest.h"

bool config_fail(const struct config *config, const struct node *at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(config->arena, format, args);
    va_end(args);
    uint32_t line = at ? at->line : config->line;
    if (config->step)
        return error_set(config->error, "%s:%u: step '%s': %s", config->file, line, config->step,
                         message);
    return error_set(config->error, "%s:%u: %s", config->file, line, message);
}

static bool refuse(const struct config *config, const struct node *value, const char *expected,
                   const char *hint)
{
    return config_fail(config, value, "%s%s%s should be %s, but is %s.%s%s", value->key ? "`" : "",
                       value->key ? value->key : "this", value->key ? "`" : "", expected,
                       node_describe(config->arena, value), *hint ? " " : "", hint);
}

struct config config_within(const struct config *config, const struct node *map)
{
    struct config within = *config;
    within.map = map;
    if (map)
        within.line = map->key ? map->key_line : map->line;
    if (map && map->kind != NODE_MAP) {
        refuse(config, map, "a mapping of keys to values", "");
        within.map = NULL;
    }
    return within;
}

const char *config_alternatives(struct arena *arena, const char *typed, const char *const *valid)
{
    struct suggestion suggestion = {.typed = typed};
    const char *all = *valid ? "" : "nothing";
    for (size_t i = 0; valid[i]; i++) {
        suggestion_offer(&suggestion, valid[i]);
        all = arena_printf(arena, "%s%s%s", all, !i ? "" : valid[i + 1] ? ", " : " or ", valid[i]);
    }
    return suggestion.best ? arena_printf(arena, "Did you mean '%s'?", suggestion.best)
                           : arena_printf(arena, "Expected %s.", all);
}

bool keys_include(const char *const *keys, const char *key)
{
    while (*keys && strcmp(*keys, key) != 0)
        keys++;
    return *keys != NULL;
}

bool config_allow(const struct config *config, const char *const *keys)
{
    for (size_t i = 0; config->map && i < config->map->count; i++) {
        const struct node *item = config->map->items[i];
        if (!keys_include(keys, item->key))
            return config_fail(config, &(struct node){.line = item->key_line},
                               "unknown key '%s'. %s", item->key,
                               config_alternatives(config->arena, item->key, keys));
    }
    return config_ok(config);
}

const struct node *config_require(const struct config *config, const char *key, const char *example)
{
    const struct node *value = config_get(config, key);
    if (!value)
        config_fail(config, NULL, "`%s` is missing. Add it, as in `%s: %s`.", key, key, example);
    return value;
}

const char *config_string(const struct config *config, const char *key, const char *fallback)
{
    const struct node *value = config_get(config, key);
    if (!value)
        return fallback;
    if (node_is_scalar(value) && strlen(value->text) == value->length)
        return value->text;
    refuse(config, value, "text", "");
    return fallback;
}

bool config_bool(const struct config *config, const char *key, bool fallback)
{
    const struct node *value = config_get(config, key);
    if (value && value->kind == NODE_BOOL)
        return value->truth;
    if (value)
        refuse(config, value, "true or false", "");
    return fallback;
}

int64_t config_int(const struct config *config, const char *key, int64_t least, int64_t most,
                   int64_t fallback)
{
    const struct node *value = config_get(config, key);
    if (!value)
        return fallback;
    const char *text = value->json ? value->json : value->text;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (!errno && end > text && !*end && number >= least && number <= most)
        return number;
    refuse(config, value,
           arena_printf(config->arena, "a whole number from %ld to %ld", least, most), "");
    return fallback;
}

double config_float(const struct config *config, const char *key, double least, double most,
                    double fallback)
{
    const struct node *value = config_get(config, key);
    if (!value)
        return fallback;
    const char *text = value->json ? value->json : value->text;
    double number;
    if (*text && float_parse(text, strlen(text), &number) && number >= least && number <= most)
        return number;
    refuse(config, value, arena_printf(config->arena, "a number from %g to %g", least, most), "");
    return fallback;
}

int64_t config_duration_us(const struct config *config, const char *key, int64_t fallback)
{
    const struct node *value = config_get(config, key);
    int64_t duration_us = fallback;
    if (value && !duration_parse(value->text, &duration_us))
        refuse(config, value, "a duration", DURATION_HINT);
    return duration_us;
}

int64_t config_positive_duration_us(const struct config *config, const char *key)
{
    const struct node *value = config_require(config, key, "10s");
    int64_t duration_us = config_duration_us(config, key, 1);
    if (duration_us <= 0)
        config_fail(config, value, "`%s` should be longer than zero.", key);
    return MAX(duration_us, 1);
}

uint64_t config_bytes(const struct config *config, const char *key, uint64_t fallback)
{
    const struct node *value = config_get(config, key);
    uint64_t bytes = fallback;
    if (value && !size_parse(value->text, &bytes))
        refuse(config, value, "a size", SIZE_HINT);
    return bytes;
}

int config_choice(const struct config *config, const char *key, const char *const *choices,
                  int fallback)
{
    const struct node *value = config_get(config, key);
    if (!value)
        return fallback;
    for (int i = 0; choices[i]; i++)
        if (strcasecmp(choices[i], value->text) == 0)
            return i;
    config_fail(config, value, "`%s` cannot be %s. %s", key, node_describe(config->arena, value),
                config_alternatives(config->arena, value->text, choices));
    return fallback;
}

const struct node *config_list(const struct config *config, const char *key)
{
    const struct node *value = config_get(config, key);
    struct node *list = node_new(config->arena, NODE_LIST, value ? value->line : config->line);
    if (!value)
        return list;
    bool is_list = value->kind == NODE_LIST;
    for (size_t i = 0; i < (is_list ? value->count : 1); i++) {
        const struct node *item = is_list ? value->items[i] : value;
        if (node_is_scalar(item))
            node_add(config->arena, list, item);
        else
            config_fail(config, item, "`%s` should be a name or a list of names, but holds %s.",
                        key, node_describe(config->arena, item));
    }
    return list;
}
