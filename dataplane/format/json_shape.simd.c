/* Decoding rows of a known shape, one step across all of them at a time. */
#include "dataplane/format/json_value.h"

/* The rows that still match. A cursor is NULL once its row has stopped matching. */
struct lanes {
    size_t count;
    const char *cursors[JSON_BLOCK_ROWS];
    uint32_t rows[JSON_BLOCK_ROWS];
};

/* Returns whether every row still matches. */
static ALWAYS_INLINE bool run_step(enum json_action action, struct json_decoder *d,
                                   const struct json_step *step, const struct str *records,
                                   struct lanes *lanes)
{
    block literal = block_load(step->literal);
    size_t length = step->length;
    uint64_t literal_mask = mask_below(length);
    void *values = step->node ? step->node->values : NULL;
    ASSERT(values || !action_stores(action));
    bool all_match = true;
    for (size_t i = 0, count = lanes->count; i < count; i++) {
        const char *p = lanes->cursors[i];
        const char *end = NULL;
        size_t row = lanes->rows[i];
        if (LIKELY(!(~BLOCK_EQUAL(block_load(p), literal) & literal_mask))) {
            end = plain_value(d, action, p + length, values, row);
            if (UNLIKELY(!end))
                end = general_value(d, step->node, step->depth, records[row], p + length, row);
        }
        if (UNLIKELY(!end))
            all_match = false;
        lanes->cursors[i] = end;
    }
    return all_match;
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
        if (!SPECIALISE_ACTION(run_step, shape->steps[i].action, d, &shape->steps[i], records,
                               &lanes))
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

    return missed;
}
