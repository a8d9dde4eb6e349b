#include <math.h>

#include "dataplane/expr/value.h"

static int by_key(const void *a, const void *b)
{
    enum order order = value_compare(*(const struct value *)a, *(const struct value *)b);
    return (order == ORDER_GREATER) - (order == ORDER_LESS);
}

static void put_members(struct buffer *out, struct arena *arena, struct value dict)
{
    struct value *pairs = ARENA_ARRAY(arena, struct value, 2 * dict.count);
    size_t count = 0;
    for (const struct value *pair = dict.items; pair < dict.items + 2 * dict.count; pair += 2)
        if (pair[1].kind != VALUE_NONE)
            memcpy(&pairs[2 * count++], pair, 2 * sizeof *pair);
    qsort(pairs, count, 2 * sizeof *pairs, by_key);
    buffer_put(out, '{');
    for (size_t i = 0; i < 2 * count; i++) {
        if (i)
            buffer_append(out, i % 2 ? STR(": ") : STR(", "));
        value_put_canonical(out, arena, pairs[i]);
    }
    buffer_put(out, '}');
}

void value_put_canonical(struct buffer *out, struct arena *arena, struct value value)
{
    if (value.kind == VALUE_DICT) {
        put_members(out, arena, value);
    } else if (value.kind == VALUE_LIST) {
        buffer_put(out, '[');
        for (size_t i = 0; i < value.count; i++) {
            if (i)
                buffer_append(out, STR(", "));
            value_put_canonical(out, arena, value.items[i]);
        }
        buffer_put(out, ']');
    } else if (value.kind == VALUE_FLOAT && value.real == trunc(value.real)) {
        buffer_printf(out, "%.0f", value.real + 0.0); /* -0.0 + 0.0 is 0.0 */
    } else if (!value_put_json(out, value)) {
        value_put_repr(out, value);
    }
}
