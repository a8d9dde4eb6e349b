/*
 * Decoding objects whose members come in any order, a member at a time across many rows.
 *
 * Each round finds every row's next name without a branch, and sorts the rows by what their values
 * need. Each sort of value then has a loop to itself. Sets of rows are masks, a bit to a lane.
 */
#include "dataplane/format/json_value.h"

_Static_assert(JSON_BLOCK_ROWS <= 64, "a set of lanes is one word");

// NOLINTBEGIN(bugprone-macro-parentheses): `lane` is the name that it declares
#define EACH_LANE(lane, set)                                                                       \
    for (uint64_t rest_ = (set), lane; rest_ && (lane = mask_first(rest_), true);                  \
         rest_ &= rest_ - 1)
// NOLINTEND(bugprone-macro-parentheses)

struct lanes {
    const struct str *records;
    const uint32_t *rows;
    const char *cursors[JSON_BLOCK_ROWS];
    struct str names[JSON_BLOCK_ROWS];
    struct json_node *fields[JSON_BLOCK_ROWS];
    uint64_t by_action[ACTION_COUNT];
    uint64_t finished;
    uint64_t missed;
};

/* For a value that can be of any type, by its first byte. */
static const uint8_t skip_actions[256] = {
    ['\0' ... '!'] = ACTION_GENERAL,
    ['"'] = ACTION_SKIP_STRING,
    ['#' ... '9'] = ACTION_SKIP_NUMBER,
    [':' ... 255] = ACTION_GENERAL,
};

/* Finds `lead`, a plain name and its colon within 32 bytes. Returns where the value is, or NULL. */
static ALWAYS_INLINE const char *plain_name(const char *p, char lead, struct str *name)
{
    const uint64_t last = 1ULL << 31;
    uint64_t marks = 0, stops = 0;
    for (unsigned at = 0; at < 32; at += BLOCK_BYTES) {
        marks |= block_match(block_load(p + at), ' ') << at;
        stops |= block_text_stops(block_load(p + at)) << at;
    }
    marks ^= UINT32_MAX;
    unsigned lead_at = mask_first(marks | last);
    unsigned open = mask_first((marks & (marks - 1)) | last);
    unsigned close = mask_first((stops & (-2ULL << open)) | last);
    marks &= -2ULL << close;
    unsigned colon = mask_first(marks | last);
    marks &= marks - 1;
    *name = str_between(p + open + 1, p + close);
    return LIKELY(p[lead_at] == lead && p[open] == '"' && p[close] == '"' && p[colon] == ':' &&
                  marks)
               ? p + mask_first(marks)
               : NULL;
}

/* The same for any name and spacing. With NULL, the lane has finished or is missed. */
static NOINLINE const char *any_name(struct json_decoder *d, struct lanes *lanes, size_t lane,
                                     char lead, struct str *name)
{
    struct json_scanner *s = &d->scanner;
    struct str record = lanes->records[lanes->rows[lane]];
    s->end = record.ptr + record.len;
    const char *p = scan_space(s, lanes->cursors[lane]);
    const char *value = *p == lead ? scan_key(s, scan_space(s, p + 1), name) : NULL;
    if (*p == '}' && lead == ',' && scan_space(s, p + 1) == s->end)
        lanes->finished |= 1ULL << lane;
    else if (!value)
        lanes->missed |= 1ULL << lane;
    return value;
}

/*
 * These three could be one loop, but its chain of dependent loads would be too long for the
 * processor to overlap one lane with the next.
 */

static void read_names(struct json_decoder *d, struct lanes *lanes, uint64_t active, char lead)
{
    EACH_LANE (lane, active) {
        const char *value = plain_name(lanes->cursors[lane], lead, &lanes->names[lane]);
        lanes->cursors[lane] =
            LIKELY(value) ? value : any_name(d, lanes, lane, lead, &lanes->names[lane]);
    }
}

static void find_fields(struct json_decoder *d, struct lanes *lanes, uint64_t active)
{
    const struct json_node root = d->root;
    EACH_LANE (lane, active) {
        struct json_print print = json_print_of(lanes->names[lane]);
        struct json_node *first = root.slots[json_slot_of(&root, print)];
        /* No branch, because whether a name is known is as hard to predict as anything. */
        bool unknown = !first;
        struct json_node *field = (struct json_node *[]){first, &d->stranger}[unknown];
        bool certain = json_same_print(field->print, print) & (print.length <= JSON_PRINT_BYTES);
        if (UNLIKELY(!(certain | unknown)) && !(field = json_find_field(&root, lanes->names[lane])))
            field = &d->stranger;
        lanes->fields[lane] = field;
    }
}

static void sort_by_action(struct lanes *lanes, uint64_t active)
{
    uint64_t repeated = 0;
    uint8_t actions[64] = {0};
    EACH_LANE (lane, active) {
        struct json_node *field = lanes->fields[lane];
        uint64_t bit = 1ULL << lane, ignored = -(uint64_t)field->ignored;
        repeated |= field->seen_by & bit & ~ignored;
        field->seen_by |= bit;
        actions[lane] =
            (uint8_t)(field->action | (skip_actions[(uint8_t)*lanes->cursors[lane]] & ignored));
    }
    lanes->missed |= repeated;
    for (enum json_action action = ACTION_NONE; action < ACTION_COUNT; action++)
        lanes->by_action[action] = match_64((const char *)actions, (char)action) & active;
}

static ALWAYS_INLINE void read_values(enum json_action action, struct json_decoder *d,
                                      struct lanes *lanes, uint64_t set)
{
    EACH_LANE (lane, set) {
        struct json_node *field = lanes->fields[lane];
        size_t row = lanes->rows[lane];
        const char *end = plain_value(d, action, lanes->cursors[lane], field->values, row);
        if (UNLIKELY(!end) &&
            !(end = general_value(d, field, 1, lanes->records[row], lanes->cursors[lane], row)))
            lanes->missed |= 1ULL << lane;
        lanes->cursors[lane] = end;
    }
}

static void fill_absent_fields(struct json_decoder *d, struct lanes *lanes)
{
    struct json_node *root = &d->root;
    if (root->has_overflow || json_is_closed(d, root))
        lanes->missed |= d->stranger.seen_by;
    d->stranger.seen_by = 0;
    for (struct json_node *field = root->children;
         field < root->children + root->child_count + root->has_overflow; field++) {
        uint64_t absent = lanes->finished & ~field->seen_by;
        field->seen_by = 0;
        if (!field->nullable)
            lanes->missed |= absent;
        EACH_LANE (lane, field->wanted ? absent : 0)
            json_set_null(d, field, lanes->rows[lane]);
    }
}

size_t ISA_NAME(json_members_decode)(struct json_decoder *d, const struct str *records,
                                     uint32_t *rows, size_t count)
{
    struct lanes lanes;
    lanes.records = records;
    lanes.rows = rows;
    lanes.finished = lanes.missed = 0;
    for (size_t lane = 0; lane < count; lane++)
        lanes.cursors[lane] = records[rows[lane]].ptr;

    uint64_t active = mask_below(count);
    for (char lead = '{'; active; lead = ',', active &= ~lanes.missed) {
        read_names(d, &lanes, active, lead);
        active &= ~(lanes.finished | lanes.missed);
        find_fields(d, &lanes, active);
        sort_by_action(&lanes, active);
        for (enum json_action action = ACTION_NONE; action < ACTION_COUNT; action++)
            if (lanes.by_action[action])
                SPECIALISE_ACTION(read_values, action, d, &lanes, lanes.by_action[action]);
    }
    fill_absent_fields(d, &lanes);

    size_t missed = 0;
    EACH_LANE (lane, lanes.missed)
        rows[missed++] = rows[lane];
    return missed;
}
