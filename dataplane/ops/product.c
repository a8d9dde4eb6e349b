/* The second half of a join through a shuffle: pairs each of a key's left rows with each right. */
#include "dataplane/ops/ops.h"

/* The cursor is a row of the input, above how many of its pairs have been given. */
#define PAIR_BITS 53

#define NO_PARTNER UINT32_MAX

struct pairs {
    uint32_t count;
    uint32_t groups[BATCH_ROWS];
    uint32_t left[BATCH_ROWS];
    uint32_t right[BATCH_ROWS];
};

static ALWAYS_INLINE void add_pair(struct pairs *pairs, uint32_t group, uint32_t left,
                                   uint32_t right)
{
    pairs->groups[pairs->count] = group;
    pairs->left[pairs->count] = left;
    pairs->right[pairs->count++] = right;
}

/* Adds the group's pairs from number `*next` on, while they fit. Returns whether that was all. */
static bool pair_up(const Product *plan, const struct batch *batch, uint32_t group, uint64_t *next,
                    struct pairs *pairs)
{
    size_t key_count = batch->type->n_fields - 2;
    struct span left = batch->columns[key_count].spans[group];
    struct span right = batch->columns[key_count + 1].spans[group];
    bool matches = left.count && right.count;
    for (size_t i = 0; i < key_count; i++)
        matches &= !vec_is_null(&batch->columns[i], group);

    uint64_t lone_left = plan->keeps_left ? left.count : 0;
    uint64_t total = matches ? (uint64_t)left.count * right.count
                             : lone_left + (plan->keeps_right ? right.count : 0);
    uint64_t end = MIN(total, *next + BATCH_ROWS - pairs->count);
    for (uint64_t at = *next; at < end; at++) {
        if (matches)
            add_pair(pairs, group, left.start + (uint32_t)(at / right.count),
                     right.start + (uint32_t)(at % right.count));
        else if (at < lone_left)
            add_pair(pairs, group, left.start + (uint32_t)at, NO_PARTNER);
        else
            add_pair(pairs, group, NO_PARTNER, right.start + (uint32_t)(at - lone_left));
    }
    *next = end;
    return end == total;
}

/* The chosen rows of one side, and nulls where there is no partner. */
static struct vec take_side(struct arena *arena, const struct vec *side, const uint32_t *rows,
                            uint32_t count)
{
    uint32_t any = NO_PARTNER, present[BATCH_ROWS];
    for (uint32_t i = 0; i < count; i++)
        any = MIN(any, rows[i]);
    if (any == NO_PARTNER)
        return vec_new_null(arena, side->type, count);
    for (uint32_t i = 0; i < count; i++)
        present[i] = rows[i] == NO_PARTNER ? any : rows[i];
    struct vec taken = vec_take(arena, side, present, count);
    for (uint32_t i = 0; i < count; i++)
        if (rows[i] == NO_PARTNER)
            vec_set_null(arena, &taken, count, i);
    return taken;
}

static enum process_result product_process(struct op *op, const struct batch *batch,
                                           uint64_t *cursor)
{
    struct arena *scratch = op_scratch(op);
    uint32_t group = (uint32_t)(*cursor >> PAIR_BITS);
    uint64_t next = *cursor & ((1ULL << PAIR_BITS) - 1);
    struct pairs *pairs = ARENA_ARRAY(scratch, struct pairs, 1);
    pairs->count = 0;
    for (; group < batch->count && pair_up(op->plan->product, batch, group, &next, pairs); group++)
        next = 0;
    *cursor = (uint64_t)group << PAIR_BITS | next;

    const struct vec *lists = &batch->columns[batch->type->n_fields - 2];
    struct vec left = take_side(scratch, lists[0].children, pairs->left, pairs->count);
    struct vec right = take_side(scratch, lists[1].children, pairs->right, pairs->count);
    struct batch *output = batch_take(scratch, batch, pairs->groups, pairs->count);
    batch_set_columns(scratch, output, op->plan->type, &left, &right);
    op_emit(op, output);
    return group < batch->count ? PROCESS_MORE : PROCESS_DONE;
}

const struct op_class product_op = {
    .size = sizeof(struct op),
    .process = product_process,
};
