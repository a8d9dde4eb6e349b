/* From values back to a typed vector. */
#include "dataplane/expr/kernel.h"
#include "include/bounds.h"

/* The values for one vector: the batch's rows, or the elements of their lists. */
struct pile {
    const struct value *values;
    const uint32_t *owners; /* the row of the batch that each belongs to; NULL: the same index */
    size_t count;
};

static struct vec store(struct call *call, const Type *type, struct pile pile);

static uint32_t owner_of(struct pile pile, size_t index)
{
    return pile.owners ? pile.owners[index] : (uint32_t)index;
}

COLD static void reject(struct call *call, const Type *type, struct pile pile, size_t index)
{
    struct value value = pile.values[index];
    if (!call_visit(call, owner_of(pile, index)))
        return;
    const char *quoted = call_quote(call, value);
    bool is_integer = value.kind == VALUE_INT || value.kind == VALUE_BIG_INT;
    if (type->kind == KIND__JSON)
        call_fail(call, "%s cannot share a field with values of other types", quoted);
    else if (type->kind == KIND__FLOAT && is_integer)
        call_fail(call, "a float cannot hold the integer %s exactly; float() rounds it", quoted);
    else if (type->kind == KIND__INT && is_integer)
        call_fail(call, "%s does not fit in a 64-bit integer", quoted);
    else
        call_fail(call, "expected %s, but got the %s %s", type_describe(call->frame->arena, type),
                  value_type_name(value), quoted);
}

static bool store_json(struct call *call, struct str *slot, struct value value)
{
    struct buffer *text = call_text(call);
    if (!value_put_json(text, value))
        return false;
    *slot = (struct str){arena_copy(call->frame->arena, text->data, text->len), text->len};
    return true;
}

/* Stores a scalar. Of a container, only says whether the vector's type suits it. */
static bool store_one(struct call *call, struct vec *vec, size_t index, struct value value)
{
    switch (vec->type->kind) {
    case KIND__BOOL:
        vec->bools[index] = (uint8_t)value.integer;
        return value.kind == VALUE_BOOL;
    case KIND__INT:
        vec->ints[index] = value.integer;
        return value.kind == VALUE_INT;
    case KIND__FLOAT:
        if (value.kind == VALUE_INT || value.kind == VALUE_BIG_INT) {
            vec->floats[index] = value_as_float(value);
            return value_equal(value, float_value(vec->floats[index]));
        }
        vec->floats[index] = value.real;
        return value.kind == VALUE_FLOAT;
    case KIND__STRING:
    case KIND__BYTES:
        vec->strs[index] = value.text;
        return value.kind == (vec->type->kind == KIND__STRING ? VALUE_STR : VALUE_BYTES);
    case KIND__JSON:
        return store_json(call, &vec->strs[index], value);
    case KIND__LIST:
        return value.kind == VALUE_LIST;
    case KIND__ROW:
    case KIND__MAP:
        return value.kind == VALUE_DICT;
    default:
        return false;
    }
}

static void store_elements(struct call *call, struct vec *vec, struct pile pile)
{
    struct arena *arena = call->frame->arena;
    size_t total = 0;
    for (size_t i = 0; i < pile.count; i++) {
        size_t count = vec_is_null(vec, i) ? 0 : pile.values[i].count;
        if (UNLIKELY(total + count > MAX_EXPRESSION_BYTES / sizeof(struct value))) {
            call->frame->row = owner_of(pile, i);
            call_fail_outgrown(call);
            count = 0;
        }
        vec->spans[i] = (struct span){(uint32_t)total, (uint32_t)count};
        total += count;
    }

    const Type *element = vec->type->element;
    size_t width = vec->type->kind == KIND__MAP ? 2 : 1;
    struct vec *columns = vec->type->kind == KIND__MAP ? vec->children->children : vec->children;
    struct value *values = ARENA_ARRAY(arena, struct value, total);
    uint32_t *owners = ARENA_ARRAY(arena, uint32_t, total);
    for (size_t column = 0; column < width; column++) {
        for (size_t i = 0, at = 0; i < pile.count; i++)
            for (size_t item = 0; item < vec->spans[i].count; item++, at++) {
                values[at] = pile.values[i].items[item * width + column];
                owners[at] = owner_of(pile, i);
            }
        columns[column] = store(call, width == 2 ? element->fields[column]->type : element,
                                (struct pile){values, owners, total});
    }
}

/* The field that a key names, or -1. Keys usually come in the fields' order. */
static int field_of(const Type *row, struct value key, size_t guess)
{
    size_t named = row->n_fields - type_has_overflow(row);
    for (size_t i = 0; key.kind == VALUE_STR && i < named; i++)
        if (str_equal(key.text, str_of(row->fields[(guess + i) % named]->name)))
            return (int)((guess + i) % named);
    return -1;
}

static void store_fields(struct call *call, struct vec *vec, struct pile pile)
{
    struct arena *arena = call->frame->arena;
    const Type *row = vec->type;
    struct value *columns = arena_zalloc(arena, row->n_fields * pile.count * sizeof *columns);
    for (size_t i = 0; i < pile.count; i++) {
        struct value dict = vec_is_null(vec, i) ? dict_value(NULL, 0) : pile.values[i];
        struct value *others = NULL;
        size_t other_count = 0;
        for (size_t member = 0; member < dict.count; member++) {
            const struct value *pair = &dict.items[2 * member];
            int field = field_of(row, pair[0], member);
            if (field >= 0) {
                columns[(size_t)field * pile.count + i] = pair[1];
            } else {
                ARENA_PUSH(arena, others, other_count, pair[0]);
                ARENA_PUSH(arena, others, other_count, pair[1]);
            }
        }
        if (others && type_has_overflow(row))
            columns[(row->n_fields - 1) * pile.count + i] = dict_value(others, other_count / 2);
        else if (others)
            reject(call, row, pile, i);
    }
    for (size_t field = 0; field < row->n_fields; field++) {
        pile.values = columns + field * pile.count;
        vec->children[field] = store(call, row->fields[field]->type, pile);
    }
}

/* Stores the values at the front that need no conversion, usually all. Returns how many. */
static size_t store_leading(const struct vec *vec, struct pile pile)
{
    struct vec out = *vec;
    Kind kind = out.type->kind;
    const struct value *values = pile.values;
    size_t i = 0;
    if (kind == KIND__BOOL)
        for (; i < pile.count && values[i].kind == VALUE_BOOL; i++)
            out.bools[i] = (uint8_t)values[i].integer;
    else if (kind == KIND__INT)
        for (; i < pile.count && values[i].kind == VALUE_INT; i++)
            out.ints[i] = values[i].integer;
    else if (kind == KIND__FLOAT)
        for (; i < pile.count && values[i].kind == VALUE_FLOAT; i++)
            out.floats[i] = values[i].real;
    else if (kind == KIND__STRING)
        for (; i < pile.count && values[i].kind == VALUE_STR; i++)
            out.strs[i] = values[i].text;
    return i;
}

static struct vec store(struct call *call, const Type *type, struct pile pile)
{
    struct arena *arena = call->frame->arena;
    struct vec vec = vec_new(arena, type, pile.count);
    for (size_t i = store_leading(&vec, pile); i < pile.count; i++) {
        /* Only JSON takes memory for each value, so only that need be asked for. */
        if (pile.values[i].kind != VALUE_NONE &&
            (type->kind != KIND__JSON || call_visit(call, owner_of(pile, i)))) {
            if (LIKELY(store_one(call, &vec, i, value_as_stored(pile.values[i]))))
                continue;
            reject(call, type, pile, i);
        }
        vec_set_null(arena, &vec, pile.count, i);
    }
    if (type->kind == KIND__ROW)
        store_fields(call, &vec, pile);
    else if (type->kind == KIND__LIST || type->kind == KIND__MAP)
        store_elements(call, &vec, pile);
    return vec;
}

struct vec vec_of_values(struct call *call, const Type *type, const struct value *values)
{
    return store(call, type, (struct pile){.values = values, .count = call->frame->count});
}
