/*
 * The inside of the JSON decoder, shared by its parts.
 *
 * Most inputs repeat a few shapes: the same names in the same order, with the same spacing. Rows of
 * a known shape are decoded a field at a time across many rows (json_shape.simd.c), so no row waits
 * for another and no branch depends on the data. Every other row, and every value that is out of
 * the ordinary, goes to the general parser (json_parse.simd.c), which alone defines the result.
 */
#pragma once

#include "dataplane/base/buffer.h"
#include "dataplane/base/isa.h"
#include "dataplane/format/json_decode.h"
#include "dataplane/format/json_scan.h"

/* Rows are decoded this many at a time, so that their bytes stay in the first-level cache. */
#define JSON_BLOCK_ROWS 64
#define JSON_MAX_SHAPES 4

/* A place in the schema. */
struct json_node {
    struct str name; /* padded */
    Kind kind;
    bool nullable;
    bool wanted;  /* converted; otherwise only checked against the type */
    bool ignored; /* any valid value will do */
    unsigned depth;
    uint64_t seen_in; /* the serial number of the last object that had this member */

    struct vec *vec;    /* this batch's values; NULL unless wanted */
    uint32_t *capacity; /* how many rows `vec` has */

    struct json_node *children; /* a row's fields but for the overflow; a list's or map's element */
    uint32_t child_count;
    bool has_overflow;

    /* A row's fields by name: open addressing, with a multiplier picked to avoid collisions. */
    struct json_node **slots;
    uint64_t slot_multiplier;
    uint32_t slot_mask;

    uint32_t elements_used; /* a list's or map's, in this batch */
    uint32_t elements_capacity;

    const char *path; /* for messages: "user.tags[]" */
};

enum json_action {
    ACTION_NONE,
    ACTION_INT,
    ACTION_FLOAT,
    ACTION_STRING,
    ACTION_BOOL,
    ACTION_SKIP_INT,
    ACTION_SKIP_NUMBER,
    ACTION_SKIP_STRING,
    ACTION_GENERAL,
};

/* Text that must come next, and then a value. */
struct json_step {
    char literal[PADDING];
    uint32_t length; /* less than a block */
    enum json_action action;
    struct json_node *node; /* NULL: any valid value */
    unsigned depth;
};

struct json_shape {
    struct json_step *steps;
    size_t step_count;
    struct json_node **absent; /* the wanted fields that this shape lacks */
    size_t absent_count;
    uint64_t tries;
    uint64_t hits;
};

struct json_decoder {
    struct json_scanner scanner;
    struct json_node root;
    SchemaOrigin origin;
    bool whole_row_used;
    const Type *type;
    uint32_t row_count;
    uint64_t serial;
    struct buffer overflow;

    /* Why the parser last refused a value that was valid JSON. */
    const struct json_node *misfit;
    const char *misfit_problem; /* NULL: its type is wrong */
    const char *misfit_at;

    struct json_shape shapes[JSON_MAX_SHAPES]; /* the commonest first */
    size_t shape_count;
    uint64_t rows_since_review;
    uint32_t lessons_left; /* shapes that may still be learnt before the next review */
    uint32_t reviews_to_skip;
    uint32_t backoff;

    struct arena arena;
    struct arena shape_arena;
};

static ALWAYS_INLINE uint32_t json_slot_of(const struct json_node *row, struct str key)
{
    size_t head = MIN(key.len, 8);
    uint64_t mask = mask_below(8 * head);
    uint64_t first = load_u64(key.ptr) & mask;
    uint64_t last = load_u64(key.ptr + key.len - head) & mask;
    uint64_t mixed = first + (last << 27 | last >> 37) + key.len;
    return (uint32_t)((mixed ^ mixed >> 29) * row->slot_multiplier >> 40) & row->slot_mask;
}

/* `key` is padded. */
static ALWAYS_INLINE struct json_node *json_find_field(const struct json_node *row, struct str key)
{
    for (uint32_t slot = json_slot_of(row, key);; slot = (slot + 1) & row->slot_mask) {
        struct json_node *field = row->slots[slot];
        if (!field)
            return NULL;
        if (UNLIKELY(field->name.len != key.len))
            continue;
        if (LIKELY(key.len <= BLOCK_BYTES)
                ? !(~BLOCK_EQUAL(block_load(field->name.ptr), block_load(key.ptr)) &
                    mask_below(key.len))
                : str_equal(field->name, key))
            return field;
    }
}

static inline void json_set_null(struct json_decoder *d, struct json_node *node, size_t row)
{
    if (node->vec)
        vec_set_null(d->scanner.arena, node->vec, *node->capacity, row);
}

/* Parses the value at `p` into a row of the node. Returns its end, or NULL. */
ISA_DECLARE(const char *, json_parse_value,
            (struct json_decoder * d, struct json_node *node, const char *p, size_t row));

/* Parses a whole record into a row of the root. */
ISA_DECLARE(bool, json_parse_record, (struct json_decoder * d, struct str record, size_t row));

/* Decodes those of the listed rows that have the shape. The others stay, and their count returns.
 */
ISA_DECLARE(size_t, json_shape_decode,
            (struct json_decoder * d, const struct json_shape *shape, const struct str *records,
             uint32_t *rows, size_t count));

/* Adds the shape of a record that has just been parsed, if it is worth having. */
void json_shapes_learn(struct json_decoder *d, struct str record);

/* Now and then, forgets the shapes that have stopped paying. */
void json_shapes_review(struct json_decoder *d, size_t rows_decoded);
