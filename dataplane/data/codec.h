/*
 * Values as bytes, for keys and for state.
 *
 * A value is a byte that is 0 for null, and then: a fixed-width value's own bytes (zeros if null);
 * a string's 32-bit length and bytes; a row's fields; or a list's 32-bit count and its elements,
 * each framed. To be framed is to follow a 32-bit size.
 */
#pragma once

#include <math.h>

#include "dataplane/base/buffer.h"
#include "dataplane/data/vec.h"

enum codec_use {
    CODEC_VALUE, /* comes back exactly as it was */
    CODEC_KEY,   /* has one zero and one NaN, so that equal values have equal bytes */
};

static ALWAYS_INLINE int64_t codec_number_bits(const struct vec *vec, size_t row,
                                               enum codec_use use)
{
    if (use == CODEC_VALUE || vec->type->kind != KIND__FLOAT)
        return vec->ints[row];
    double real = isnan(vec->floats[row]) ? NAN : vec->floats[row] + 0.0; /* -0.0 + 0.0 is 0.0 */
    return (int64_t)load_u64((const char *)&real);
}

void codec_put_nested(struct buffer *out, const struct vec *vec, size_t row, enum codec_use use);

static ALWAYS_INLINE void codec_put_as(struct buffer *out, const struct vec *vec, size_t row,
                                       enum codec_use use)
{
    bool present = !vec_is_null(vec, row);
    Kind kind = vec->type->kind;
    if (kind == KIND__INT || kind == KIND__FLOAT) {
        char *end = buffer_reserve(out, 9);
        int64_t bits = present ? codec_number_bits(vec, row, use) : 0;
        *end = (char)present;
        memcpy(end + 1, &bits, 8);
        out->len += 9;
    } else if (present && (kind == KIND__STRING || kind == KIND__BYTES || kind == KIND__JSON)) {
        struct str text = vec->strs[row];
        if (use == CODEC_KEY && kind == KIND__JSON && str_equal(text, STR("-0.0")))
            text = (struct str){text.ptr + 1, text.len - 1};
        uint32_t length = (uint32_t)text.len;
        char *end = buffer_reserve(out, 5 + (size_t)length);
        *end = 1;
        memcpy(end + 1, &length, 4);
        buffer_commit(out, str_copy_padded(end + 5, text));
    } else {
        codec_put_nested(out, vec, row, use);
    }
}

static ALWAYS_INLINE void codec_put(struct buffer *out, const struct vec *vec, size_t row)
{
    codec_put_as(out, vec, row, CODEC_VALUE);
}

void codec_put_framed(struct buffer *out, const struct vec *vec, size_t row);

/*
 * Decodes one value at each cursor, and moves the cursors past them. A NULL cursor gives null.
 * Strings point into the encoded bytes, which must be padded.
 */
struct vec codec_take(struct arena *arena, const Type *type, const char **cursors, size_t count);
