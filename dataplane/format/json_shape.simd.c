/* Decoding rows of a known shape, one step across all of them at a time. */
#include "dataplane/format/json_decoder.h"

/* The rows that still match. A cursor is NULL once its row has stopped matching. */
struct lanes {
    size_t count;
    const char *cursors[JSON_BLOCK_ROWS];
    uint32_t rows[JSON_BLOCK_ROWS];
};

static NOINLINE const char *general_value(struct json_decoder *d, const struct json_step *step,
                                          struct str record, const char *p, size_t row)
{
    d->scanner.end = record.ptr + record.len;
    p = scan_space(&d->scanner, p);
    return step->node ? ISA_NAME(json_parse_value)(d, step->node, p, row)
                      : scan_value(&d->scanner, p, step->depth);
}

/* The common forms of each kind of value. NULL leaves the value to the general parser. */
static ALWAYS_INLINE const char *plain_value(struct json_decoder *d, enum json_action action,
                                             const char *p, void *values, size_t row)
{
    const char *end;
    uint64_t digits = 0;
    bool integral;
    switch (action) {
    case ACTION_INT:
    case ACTION_SKIP_INT:
        end = scan_short_digits(p, &digits);
        if (action == ACTION_INT)
            ((uint64_t *)values)[row] = digits;
        return LIKELY(end && !continues_number(*end)) ? end : NULL;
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

/* Returns whether every row still matches. */
static ALWAYS_INLINE bool run_step(struct json_decoder *d, const struct json_step *step,
                                   enum json_action action, const struct str *records,
                                   struct lanes *lanes)
{
    block literal = block_load(step->literal);
    size_t length = step->length;
    uint64_t literal_mask = mask_below(length);
    void *values = step->node && step->node->vec ? step->node->vec->data : NULL;
    bool all_match = true;
    for (size_t i = 0, count = lanes->count; i < count; i++) {
        const char *p = lanes->cursors[i];
        const char *end = NULL;
        size_t row = lanes->rows[i];
        if (LIKELY(!(~BLOCK_EQUAL(block_load(p), literal) & literal_mask))) {
            end = plain_value(d, action, p + length, values, row);
            if (UNLIKELY(!end))
                end = general_value(d, step, records[row], p + length, row);
        }
        if (UNLIKELY(!end))
            all_match = false;
        lanes->cursors[i] = end;
    }
    return all_match;
}

static bool dispatch_step(struct json_decoder *d, const struct json_step *step,
                          const struct str *records, struct lanes *lanes)
{
#define SPECIALISE(action)                                                                         \
    case action:                                                                                   \
        return run_step(d, step, action, records, lanes)

    switch (step->action) {
        SPECIALISE(ACTION_NONE);
        SPECIALISE(ACTION_INT);
        SPECIALISE(ACTION_FLOAT);
        SPECIALISE(ACTION_STRING);
        SPECIALISE(ACTION_BOOL);
        SPECIALISE(ACTION_SKIP_INT);
        SPECIALISE(ACTION_SKIP_NUMBER);
        SPECIALISE(ACTION_SKIP_STRING);
        SPECIALISE(ACTION_GENERAL);
    }
    UNREACHABLE();
}

/* Moves the rows that stopped matching to the end of `missed`. Returns its new length. */
static size_t retire_lanes(struct lanes *lanes, uint32_t *missed, size_t missed_count)
{
    size_t kept = 0;
    for (size_t i = 0; i < lanes->count; i++) {
        bool matches = lanes->cursors[i] != NULL;
        missed[missed_count] = lanes->rows[kept] = lanes->rows[i];
        lanes->cursors[kept] = lanes->cursors[i];
        kept += matches;
        missed_count += !matches;
    }
    lanes->count = kept;
    return missed_count;
}

size_t ISA_NAME(json_shape_decode)(struct json_decoder *d, const struct json_shape *shape,
                                   const struct str *records, uint32_t *rows, size_t count)
{
    struct lanes lanes;
    lanes.count = count;
    for (size_t i = 0; i < count; i++) {
        lanes.rows[i] = rows[i];
        lanes.cursors[i] = records[rows[i]].ptr;
    }

    size_t missed = 0;
    for (size_t i = 0; i < shape->step_count && lanes.count; i++)
        if (!dispatch_step(d, &shape->steps[i], records, &lanes))
            missed = retire_lanes(&lanes, rows, missed);

    bool all_ended = true;
    for (size_t i = 0; i < lanes.count; i++) {
        struct str record = records[lanes.rows[i]];
        if (UNLIKELY(lanes.cursors[i] != record.ptr + record.len)) {
            lanes.cursors[i] = NULL;
            all_ended = false;
        }
    }
    if (!all_ended)
        missed = retire_lanes(&lanes, rows, missed);
    for (size_t field = 0; field < shape->absent_count; field++)
        for (size_t i = 0; i < lanes.count; i++)
            json_set_null(d, shape->absent[field], lanes.rows[i]);

    /* The plain paths never clear a null, so the next attempt at a row must start without any. */
    if (missed)
        vec_clear_nulls(d->root.vec, rows, missed);
    return missed;
}
