/* The rows that the tests of expressions run on. */
#pragma once

#include "control/expr/compile.h"
#include "dataplane/expr/eval.h"
#include "dataplane/format/json_decode.h"
#include "tests/unit/unit.h"

static struct arena arena;

static inline const Type *row_type(void)
{
    const Type *integer = type_new(&arena, KIND__INT), *string = type_new(&arena, KIND__STRING);
    Type *row = type_new(&arena, KIND__ROW), *user = type_new(&arena, KIND__ROW);
    Type *mixed = type_new(&arena, KIND__JSON);
    mixed->element = (Type *)integer;
    type_add_field(&arena, user, "name", string);
    type_add_field(&arena, user, "age", integer);
    type_add_field(&arena, row, "a", integer);
    type_add_field(&arena, row, "b", integer);
    type_add_field(&arena, row, "price", type_new(&arena, KIND__FLOAT));
    type_add_field(&arena, row, "s", string);
    type_add_field(&arena, row, "flag", type_new(&arena, KIND__BOOL));
    type_add_field(&arena, row, "ints", type_list(&arena, integer));
    type_add_field(&arena, row, "counts", type_map(&arena, string, integer));
    type_add_field(&arena, row, "user", user);
    type_add_field(&arena, row, "mixed", mixed);
    type_add_field(&arena, row, "never", type_new(&arena, KIND__NULL));
    return row;
}

static inline const struct batch *batch_of(const char *row, uint32_t count)
{
    struct str *records = ARENA_ARRAY(&arena, struct str, count);
    for (size_t i = 0; i < count; i++)
        records[i] = str_of(arena_printf(&arena, "{%s}", row));
    const Type *type = row_type();
    struct json_decoder *decoder = json_decoder_new(&(struct json_options){.type = type});
    struct faults faults = {.arena = &arena, .row_count = count};
    struct vec rows;
    json_decode(decoder, records, &faults, &rows);
    json_decoder_free(decoder);
    assert_int_equal(faults.failed_count, 0);
    return batch_new(&arena, type, rows.children, count);
}

static inline int free_arena(void **state)
{
    (void)state;
    arena_free(&arena);
    return 0;
}
