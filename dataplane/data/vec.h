/* A column of values. Once it has been passed on nobody changes it, so vectors share their parts.
 */
#pragma once

#include "dataplane/data/type.h"

/* A list's or a map's elements: `count` rows of the child vector. Spans may overlap or leave gaps.
 */
struct span {
    uint32_t start;
    uint32_t count;
};

/*
 * A null row still holds a harmless value (0, STR_EMPTY, an empty span, such values in a row's
 * fields), so a kernel may compute on every row and look at `nulls` afterwards.
 */
struct vec {
    const Type *type; /* NULL: a column that was pruned, because nothing reads it */
    union {
        void *data;
        uint8_t *bools; /* 0 or 1. A NULL vector has zeros here, and `nulls` all set. */
        int64_t *ints;
        double *floats;
        struct str *strs;   /* STRING, BYTES and JSON; each is padded */
        struct span *spans; /* LIST and MAP */
    };
    uint8_t *nulls;       /* 1 for each null row; may be NULL when there is none */
    struct vec *children; /* ROW: one for each field. LIST and MAP: the elements. */
};

/* The bytes that `data` holds for each row. */
size_t kind_width(Kind kind);

static inline size_t vec_child_count(const Type *type)
{
    return type->kind == KIND__LIST || type->kind == KIND__MAP ? 1 : type->n_fields;
}

static inline bool vec_is_null(const struct vec *vec, size_t row)
{
    return vec->nulls && vec->nulls[row];
}

/* Uninitialised values and no nulls. A list's child has no rows yet. */
struct vec vec_new(struct arena *arena, const Type *type, size_t count);

/* Every row null. */
struct vec vec_new_null(struct arena *arena, const Type *type, size_t count);

/* Makes one of the `count` rows of a vector that is being built null. */
void vec_set_null(struct arena *arena, struct vec *vec, size_t count, size_t row);

/* Undoes vec_set_null() for these rows, whose values are then to be written again. */
void vec_clear_nulls(struct vec *vec, const uint32_t *rows, size_t count);

/* Overwrites one row of a vector that is being built with another. */
void vec_copy_row(struct vec *vec, size_t to, size_t from);

/* Makes a vector that is being built longer. The new rows are uninitialised and not null. */
void vec_grow(struct arena *arena, struct vec *vec, size_t count, size_t new_count);

/* The chosen rows, in that order. Strings' bytes and lists' elements are shared, not copied. */
struct vec vec_take(struct arena *arena, const struct vec *vec, const uint32_t *rows, size_t count);

/* Likewise, with a null wherever `rows` has NO_ROW. */
#define NO_ROW UINT32_MAX
struct vec vec_take_or_null(struct arena *arena, const struct vec *vec, const uint32_t *rows,
                            size_t count);
