/* Decoding one value when its action is a constant, for the paths that work across many rows. */
#pragma once

#include "dataplane/format/json_decoder.h"

/* Calls `function(action, ...)` with the action as a constant, so that each gets its own loop. */
#define SPECIALISE_ACTION(function, action, ...)                                                   \
    ((action) == ACTION_INT           ? function(ACTION_INT, __VA_ARGS__)                          \
     : (action) == ACTION_SKIP_INT    ? function(ACTION_SKIP_INT, __VA_ARGS__)                     \
     : (action) == ACTION_STRING      ? function(ACTION_STRING, __VA_ARGS__)                       \
     : (action) == ACTION_SKIP_STRING ? function(ACTION_SKIP_STRING, __VA_ARGS__)                  \
     : (action) == ACTION_NONE        ? function(ACTION_NONE, __VA_ARGS__)                         \
     : (action) == ACTION_FLOAT       ? function(ACTION_FLOAT, __VA_ARGS__)                        \
     : (action) == ACTION_SKIP_NUMBER ? function(ACTION_SKIP_NUMBER, __VA_ARGS__)                  \
     : (action) == ACTION_BOOL        ? function(ACTION_BOOL, __VA_ARGS__)                         \
                                      : function(ACTION_GENERAL, __VA_ARGS__))

static inline bool action_stores(enum json_action action)
{
    return action >= ACTION_INT && action <= ACTION_BOOL;
}

static ALWAYS_INLINE const char *plain_int(const char *p, int64_t *value)
{
    uint64_t negative = *p == '-';
    const char *digits = p + negative;
    unsigned count = digits_count(digits);
    const char *end = digits + count;
    if (UNLIKELY(!count) || UNLIKELY((*digits == '0') & (count > 1)))
        return NULL;
    if (UNLIKELY(count == 16)) {
        end = scan_digits(end);
        if (!number_as_int(str_between(p, end), value))
            return NULL;
    } else {
        *value = (int64_t)((digits_value(digits, count) ^ -negative) + negative);
    }
    return UNLIKELY(continues_number(*end)) ? NULL : end;
}

/* The common forms of each kind of value. NULL leaves the value to general_value(). */
static ALWAYS_INLINE const char *plain_value(struct json_decoder *d, enum json_action action,
                                             const char *p, void *values, size_t row)
{
    const char *end;
    int64_t unused;
    bool integral;
    switch (action) {
    case ACTION_INT:
        return plain_int(p, (int64_t *)values + row);
    case ACTION_SKIP_INT:
        return plain_int(p, &unused);
    case ACTION_FLOAT:
        end = scan_number(&d->scanner, p, &integral);
        if (UNLIKELY(!end || (integral && end - p > 15)))
            return NULL;
        ((double *)values)[row] = number_as_float(str_between(p, end));
        return LIKELY(!__builtin_isinf(((double *)values)[row])) ? end : NULL;
    case ACTION_SKIP_NUMBER:
        end = scan_number(&d->scanner, p, &integral);
        /* Only a long number, or one with an exponent, can be too much for its field. */
        if (UNLIKELY(!end || end - p > (integral ? 15 : BLOCK_BYTES)))
            return NULL;
        return block_match(block_load(p) | 0x20, 'e') & mask_below((size_t)(end - p)) ? NULL : end;
    case ACTION_STRING:
    case ACTION_SKIP_STRING:
        if (UNLIKELY(*p != '"'))
            return NULL;
        return scan_string(&d->scanner, p,
                           action == ACTION_STRING ? (struct str *)values + row : NULL);
    case ACTION_BOOL:
        return scan_bool(p, (uint8_t *)values + row);
    case ACTION_NONE:
        return p;
    default:
        return NULL;
    }
}

static NOINLINE __attribute__((unused)) const char *general_value(struct json_decoder *d,
                                                                  struct json_node *node,
                                                                  unsigned depth, struct str record,
                                                                  const char *p, size_t row)
{
    d->scanner.end = record.ptr + record.len;
    p = scan_space(&d->scanner, p);
    return node && !node->ignored ? ISA_NAME(json_parse_value)(d, node, p, row)
                                  : scan_value(&d->scanner, p, depth);
}
