#include "dataplane/data/codec.h"

static ALWAYS_INLINE void put_framed(struct buffer *out, const struct vec *vec, size_t row,
                                     enum codec_use use)
{
    size_t start = out->len;
    buffer_append(out, (struct str){str_nothing, 4});
    codec_put_as(out, vec, row, use);
    uint32_t size = (uint32_t)(out->len - start - 4);
    memcpy(out->data + start, &size, 4);
}

void codec_put_framed(struct buffer *out, const struct vec *vec, size_t row)
{
    put_framed(out, vec, row, CODEC_VALUE);
}

void codec_put_nested(struct buffer *out, const struct vec *vec, size_t row, enum codec_use use)
{
    Kind kind = vec_is_null(vec, row) ? KIND__NULL : vec->type->kind;
    buffer_put(out, (char)(kind != KIND__NULL));
    if (kind == KIND__BOOL) {
        buffer_put(out, (char)vec->bools[row]);
    } else if (kind == KIND__ROW) {
        for (size_t i = 0; i < vec->type->n_fields; i++)
            codec_put_as(out, &vec->children[i], row, use);
    } else if (kind != KIND__NULL) {
        struct span span = vec->spans[row];
        buffer_append(out, (struct str){(const char *)&span.count, 4});
        for (size_t at = span.start; at < span.start + span.count; at++)
            put_framed(out, vec->children, at, use);
    }
}

/* In these, a cursor is NULL for a null and otherwise already past the first byte. */

static void take_elements(struct arena *arena, struct vec *vec, const char **values, size_t count)
{
    size_t total = 0;
    for (size_t row = 0; row < count; row++) {
        vec->spans[row] = (struct span){(uint32_t)total, values[row] ? load_u32(values[row]) : 0};
        total += vec->spans[row].count;
    }
    const char **elements = ARENA_ARRAY(arena, const char *, total);
    for (size_t row = 0, at = 0; row < count; row++) {
        if (!values[row])
            continue;
        values[row] += 4;
        for (size_t i = 0; i < vec->spans[row].count; i++) {
            elements[at++] = values[row] + 4;
            values[row] += 4 + load_u32(values[row]);
        }
    }
    *vec->children = codec_take(arena, vec->type->element, elements, total);
}

static void take_scalars(struct vec *vec, const char **values, size_t count)
{
    size_t width = kind_width(vec->type->kind);
    for (size_t row = 0; row < count; row++) {
        const char *p = values[row];
        if (!p)
            continue;
        if (width == sizeof(struct str)) {
            vec->strs[row] = (struct str){p + 4, load_u32(p)};
            values[row] += 4 + vec->strs[row].len;
        } else if (width == 8) {
            vec->ints[row] = (int64_t)load_u64(p);
            values[row] += 8;
        } else {
            vec->bools[row] = (uint8_t)*values[row]++;
        }
    }
}

struct vec codec_take(struct arena *arena, const Type *type, const char **cursors, size_t count)
{
    struct vec vec = vec_new(arena, type, count);
    const char **values = ARENA_ARRAY(arena, const char *, count);
    for (size_t row = 0; row < count; row++) {
        bool present = cursors[row] && *cursors[row];
        values[row] = present ? cursors[row] + 1 : NULL;
        if (present)
            continue;
        vec_set_null(arena, &vec, count, row);
        if (cursors[row])
            cursors[row] += type_is_number(type) ? 9 : 1;
    }

    if (type->kind == KIND__LIST || type->kind == KIND__MAP)
        take_elements(arena, &vec, values, count);
    else if (type->kind != KIND__ROW)
        take_scalars(&vec, values, count);
    for (size_t i = 0; i < type->n_fields; i++)
        vec.children[i] = codec_take(arena, type->fields[i]->type, values, count);

    for (size_t row = 0; row < count; row++)
        if (values[row])
            cursors[row] = values[row];
    return vec;
}
