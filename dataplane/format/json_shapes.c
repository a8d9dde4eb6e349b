/* Learning the shapes of JSON records, and forgetting them again. */
#include "dataplane/format/json_decoder.h"

#define MAX_STEPS 1024
#define REVIEW_ROWS 4096
#define MAX_BACKOFF_REVIEWS 64

/* A row that misses a shape usually does so early, so a shape pays at a low rate of hits. */
#define LEAST_HITS_IN 8

struct lesson {
    struct json_decoder *decoder;
    struct json_shape shape;
    const char *literal; /* where the text that no step covers yet begins */
    bool failed;
};

static size_t longest_literal(void)
{
    return isa_in_use == ISA_BASELINE ? 16 : 32;
}

/* Adds the text up to `value`, and then the step's own value. */
static void add_step(struct lesson *l, const char *value, struct json_step last)
{
    for (bool done = false; !done && !l->failed;) {
        size_t length = (size_t)(value - l->literal);
        done = length <= longest_literal();
        struct json_step step = done ? last : (struct json_step){.action = ACTION_NONE};
        step.length = (uint32_t)MIN(length, longest_literal());
        memcpy(step.literal, l->literal, step.length);
        l->literal += step.length;
        /* A literal that could match what follows a record would let a cursor run past it. */
        l->failed = memchr(step.literal, '\n', step.length) ||
                    memchr(step.literal, '\r', step.length) || l->shape.step_count == MAX_STEPS;
        ARENA_PUSH(&l->decoder->shape_arena, l->shape.steps, l->shape.step_count, step);
    }
}

static enum json_action action_for(const struct json_node *node, struct str value)
{
    if (node)
        return node->action;
    if (*value.ptr == '"')
        return ACTION_SKIP_STRING;
    if (*value.ptr > '9')
        return ACTION_GENERAL;
    return scan_digits(value.ptr + 1) == value.ptr + value.len ? ACTION_SKIP_INT
                                                               : ACTION_SKIP_NUMBER;
}

static const char *learn_value(struct lesson *l, struct json_node *node, const char *p,
                               unsigned depth);

static const char *learn_object(struct lesson *l, struct json_node *node, const char *p,
                                unsigned depth)
{
    struct json_decoder *d = l->decoder;
    struct json_scanner *s = &d->scanner;
    uint64_t serial = ++d->serial;
    bool more;
    for (p = scan_open(s, p, '}', &more); p && more; p = scan_next(s, p, '}', &more)) {
        struct str key;
        if (!(p = scan_key(s, p, &key)))
            break;
        struct json_node *field = node ? json_find_field(node, key) : NULL;
        /* Repeated members and overflowing ones are the general parser's. */
        l->failed |= field ? field->seen_in == serial : node && node->has_overflow;
        if (field)
            field->seen_in = serial;
        p = learn_value(l, field && !field->ignored ? field : NULL, p, depth + 1);
    }
    for (size_t i = 0; node && i < node->child_count + node->has_overflow; i++)
        if (node->children[i].wanted && node->children[i].seen_in != serial)
            ARENA_PUSH(&d->shape_arena, l->shape.absent, l->shape.absent_count, &node->children[i]);
    return p;
}

static const char *learn_value(struct lesson *l, struct json_node *node, const char *p,
                               unsigned depth)
{
    if (*p == '{' && (!node || node->kind == KIND__ROW))
        return learn_object(l, node, p, depth);
    const char *end = scan_value(&l->decoder->scanner, p, depth);
    ASSERT(end);
    enum json_action action = action_for(node, str_between(p, end));
    add_step(l, p, (struct json_step){.action = action, .node = node, .depth = depth});
    l->literal = end;
    return end;
}

void json_shapes_learn(struct json_decoder *d, struct str record)
{
    d->lessons_left--;
    struct lesson lesson = {.decoder = d, .literal = record.ptr};
    struct arena_mark mark = arena_mark(&d->shape_arena);
    learn_value(&lesson, &d->root, scan_space(&d->scanner, record.ptr), 0);
    add_step(&lesson, record.ptr + record.len, (struct json_step){.action = ACTION_NONE});
    if (lesson.failed)
        arena_rewind(&d->shape_arena, mark);
    else
        d->shapes[d->shape_count++] = lesson.shape;
}

static int by_hits(const void *a, const void *b)
{
    uint64_t first = ((const struct json_shape *)a)->hits;
    uint64_t second = ((const struct json_shape *)b)->hits;
    return (first < second) - (first > second);
}

/* Copies the shapes that are kept, so that the memory of the others returns. */
static void keep_shapes(struct json_decoder *d, size_t count)
{
    struct arena arena = {0};
    for (struct json_shape *shape = d->shapes; shape < d->shapes + count; shape++) {
        shape->steps = arena_copy(&arena, shape->steps, shape->step_count * sizeof *shape->steps);
        shape->absent = arena_copy(&arena, shape->absent, shape->absent_count * sizeof(void *));
    }
    arena_free(&d->shape_arena);
    d->shape_arena = arena;
    d->shape_count = count;
}

void json_shapes_review(struct json_decoder *d, size_t rows_decoded)
{
    d->rows_since_review += rows_decoded;
    if (d->rows_since_review < REVIEW_ROWS)
        return;

    size_t kept = 0;
    for (size_t i = 0; i < d->shape_count; i++)
        if (d->shapes[i].hits && d->shapes[i].hits * LEAST_HITS_IN >= d->shapes[i].tries)
            d->shapes[kept++] = d->shapes[i];
    if (kept < d->shape_count) {
        keep_shapes(d, kept);
        d->backoff = MIN(2 * d->backoff + 1, MAX_BACKOFF_REVIEWS);
        d->reviews_to_skip = d->backoff - 1;
    } else if (d->reviews_to_skip) {
        d->reviews_to_skip--;
    } else if (d->backoff) {
        d->backoff--;
    }
    qsort(d->shapes, kept, sizeof *d->shapes, by_hits);
    for (size_t i = 0; i < kept; i++)
        d->shapes[i].hits = d->shapes[i].tries = 0;
    d->lessons_left = d->reviews_to_skip ? 0 : (uint32_t)(JSON_MAX_SHAPES - kept);
    d->rows_since_review = 0;
}
