#include "dataplane/data/vec.h"

size_t kind_width(Kind kind)
{
    switch (kind) {
    case KIND__NULL:
    case KIND__BOOL:
        return 1;
    case KIND__STRING:
    case KIND__BYTES:
    case KIND__JSON:
        return sizeof(struct str);
    case KIND__ROW:
        return 0;
    default:
        return 8;
    }
}

struct vec vec_new(struct arena *arena, const Type *type, size_t count)
{
    struct vec vec = {.type = type, .data = arena_alloc(arena, count * kind_width(type->kind))};
    size_t child_count = vec_child_count(type);
    vec.children = ARENA_ARRAY(arena, struct vec, child_count);
    for (size_t i = 0; i < child_count; i++)
        vec.children[i] = type->kind == KIND__ROW ? vec_new(arena, type->fields[i]->type, count)
                                                  : vec_new(arena, type->element, 0);
    return vec;
}

struct vec vec_new_null(struct arena *arena, const Type *type, size_t count)
{
    struct vec vec = vec_new(arena, type, count);
    vec.nulls = memset(arena_alloc(arena, count), 1, count);
    memset(vec.data, 0, count * kind_width(type->kind));
    if (kind_width(type->kind) == sizeof(struct str))
        for (size_t row = 0; row < count; row++)
            vec.strs[row] = STR_EMPTY;
    for (size_t i = 0; i < type->n_fields; i++)
        vec.children[i] = vec_new_null(arena, type->fields[i]->type, count);
    return vec;
}

void vec_set_null(struct arena *arena, struct vec *vec, size_t count, size_t row)
{
    if (!vec->type)
        return;
    if (!vec->nulls)
        vec->nulls = arena_zalloc(arena, count);
    vec->nulls[row] = 1;
    switch (kind_width(vec->type->kind)) {
    case 0:
        for (size_t i = 0; i < vec->type->n_fields; i++)
            vec_set_null(arena, &vec->children[i], count, row);
        break;
    case 1:
        vec->bools[row] = 0;
        break;
    case 8:
        vec->ints[row] = 0;
        break;
    default:
        vec->strs[row] = STR_EMPTY;
    }
}

void vec_clear_nulls(struct vec *vec, const uint32_t *rows, size_t count)
{
    if (!vec->type)
        return;
    for (size_t i = 0; vec->nulls && i < count; i++)
        vec->nulls[rows[i]] = 0;
    for (size_t i = 0; i < vec->type->n_fields; i++)
        vec_clear_nulls(&vec->children[i], rows, count);
}

void vec_copy_row(struct vec *vec, size_t to, size_t from)
{
    size_t width = kind_width(vec->type->kind);
    memmove((char *)vec->data + to * width, (char *)vec->data + from * width, width);
    if (vec->nulls)
        vec->nulls[to] = vec->nulls[from];
    for (size_t i = 0; i < vec->type->n_fields; i++)
        vec_copy_row(&vec->children[i], to, from);
}

void vec_grow(struct arena *arena, struct vec *vec, size_t count, size_t new_count)
{
    size_t width = kind_width(vec->type->kind);
    vec->data = memcpy(arena_alloc(arena, new_count * width), vec->data, count * width);
    if (vec->nulls)
        vec->nulls = memcpy(arena_zalloc(arena, new_count), vec->nulls, count);
    for (size_t i = 0; i < vec->type->n_fields; i++)
        vec_grow(arena, &vec->children[i], count, new_count);
}

static ALWAYS_INLINE void *take_items(struct arena *arena, const char *items, size_t width,
                                      const uint32_t *rows, size_t count)
{
    char *taken = arena_alloc(arena, count * width);
    for (size_t i = 0; i < count; i++)
        memcpy(taken + i * width, items + rows[i] * width, width);
    return taken;
}

struct vec vec_take(struct arena *arena, const struct vec *vec, const uint32_t *rows, size_t count)
{
    struct vec taken = *vec;
    if (!vec->type)
        return taken;
    if (vec->nulls)
        taken.nulls = take_items(arena, (const char *)vec->nulls, 1, rows, count);
    switch (kind_width(vec->type->kind)) {
    case 0:
        taken.children = ARENA_ARRAY(arena, struct vec, vec->type->n_fields);
        for (size_t i = 0; i < vec->type->n_fields; i++)
            taken.children[i] = vec_take(arena, &vec->children[i], rows, count);
        break;
    case 1:
        taken.data = take_items(arena, vec->data, 1, rows, count);
        break;
    case 8:
        taken.data = take_items(arena, vec->data, 8, rows, count);
        break;
    default:
        taken.data = take_items(arena, vec->data, sizeof(struct str), rows, count);
    }
    return taken;
}

struct vec vec_take_or_null(struct arena *arena, const struct vec *vec, const uint32_t *rows,
                            size_t count)
{
    size_t first = 0;
    while (first < count && rows[first] == NO_ROW)
        first++;
    if (first == count)
        return vec->type ? vec_new_null(arena, vec->type, count) : *vec;
    uint32_t *present = ARENA_ARRAY(arena, uint32_t, count);
    for (size_t i = 0; i < count; i++)
        present[i] = rows[i] == NO_ROW ? rows[first] : rows[i];
    struct vec taken = vec_take(arena, vec, present, count);
    for (size_t i = 0; i < count; i++)
        if (rows[i] == NO_ROW)
            vec_set_null(arena, &taken, count, i);
    return taken;
}
