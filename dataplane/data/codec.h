/*
 * Values as bytes, for keys and for state. Equal values of one type have equal bytes.
 *
 * A value is a byte that is 0 for null, and then: a fixed-width value's own bytes (zeros if null);
 * a string's 32-bit length and bytes; a row's fields; or a list's 32-bit count and its elements,
 * each framed. To be framed is to follow a 32-bit size.
 */
#pragma once

#include "dataplane/base/buffer.h"
#include "dataplane/data/vec.h"

void codec_put_nested(struct buffer *out, const struct vec *vec, size_t row);

static ALWAYS_INLINE void codec_put(struct buffer *out, const struct vec *vec, size_t row)
{
    bool present = !vec_is_null(vec, row);
    Kind kind = vec->type->kind;
    if (kind == KIND__INT || kind == KIND__FLOAT) {
        char *end = buffer_reserve(out, 9);
        int64_t bits = present ? vec->ints[row] : 0;
        *end = (char)present;
        memcpy(end + 1, &bits, 8);
        out->len += 9;
    } else if (present && (kind == KIND__STRING || kind == KIND__BYTES || kind == KIND__JSON)) {
        uint32_t length = (uint32_t)vec->strs[row].len;
        char *end = buffer_reserve(out, 5 + (size_t)length);
        *end = 1;
        memcpy(end + 1, &length, 4);
        buffer_commit(out, str_copy_padded(end + 5, vec->strs[row]));
    } else {
        codec_put_nested(out, vec, row);
    }
}

void codec_put_framed(struct buffer *out, const struct vec *vec, size_t row);

/*
 * Decodes one value at each cursor, and moves the cursors past them. A NULL cursor gives null.
 * Strings point into the encoded bytes, which must be padded.
 */
struct vec codec_take(struct arena *arena, const Type *type, const char **cursors, size_t count);
