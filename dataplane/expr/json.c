/* Python's `json`. */
#include <math.h>

#include "dataplane/base/number.h"
#include "dataplane/expr/builtins.h"
#include "dataplane/expr/unicode.h"
#include "dataplane/format/json_encode.h"
#include "dataplane/format/json_scan.h"
#include "dataplane/format/json_text.h"

/* As a JSON column holds it; empty if the row fails. */
static struct str load(struct call *call, size_t row)
{
    struct value text = value_at(call->frame->arena, &call->args[0], row);
    if (!value_is_text(text)) {
        call_fail(call, "the JSON object must be str or bytes, not %s", value_type_name(text));
        return STR_EMPTY;
    }
    /* The scanner needs a control character after the text. */
    struct arena *arena = call->frame->arena;
    struct str record = {arena_string(arena, text.text), text.text.len};
    struct json_scanner scanner = {.arena = arena};
    if (scan_record(&scanner, record))
        return json_canonical(arena, record);
    call_fail(call, "invalid JSON: %s, at byte %td", scanner.error, scanner.error_at - record.ptr);
    return STR_EMPTY;
}

/* A JSON column, from a function that gives a live row's text, or nothing. */
static ALWAYS_INLINE struct vec json_column(struct call *call,
                                            struct str (*text_of)(struct call *, size_t row))
{
    struct frame *frame = call->frame;
    struct vec result = call_result(call);
    for (size_t row = 0; row < frame->count; row++) {
        result.strs[row] = call_visit(call, row) ? text_of(call, row) : STR_EMPTY;
        if (!result.strs[row].len || str_equal(result.strs[row], STR("null")))
            vec_set_null(frame->arena, &result, frame->count, row);
    }
    return result;
}

static struct vec loads(struct call *call)
{
    return json_column(call, load);
}

/* The one spelling that all equal values share, whatever the types of their columns. */
static struct str spell_key(struct call *call, size_t row)
{
    struct arena *arena = call->frame->arena;
    const struct vec *keys = &call->args[0];
    if (vec_is_null(keys, row))
        return STR_EMPTY;
    if (keys->type->kind == KIND__JSON && keys->strs[row].ptr[0] == '"')
        return keys->strs[row];
    struct value key = value_at(arena, keys, row);
    if (key.kind == VALUE_INT) {
        char *digits = arena_alloc(arena, NUMBER_TEXT_MAX);
        return str_between(digits, int_format(digits, key.integer));
    }
    struct buffer *text = call_text(call);
    if (!value_put_json(text, key)) {
        call_fail(call, "%s cannot be compared with keys of mixed type", call_quote(call, key));
        return STR_EMPTY;
    }
    if (key.kind != VALUE_FLOAT && key.kind != VALUE_LIST && key.kind != VALUE_DICT)
        return call_text_value(call, VALUE_STR).text;
    value_put_canonical(call_text(call), arena, key);
    return json_canonical(arena, (struct str){arena_string(arena, buffer_view(text)), text->len});
}

static struct vec as_key(struct call *call)
{
    return json_column(call, spell_key);
}

struct dumper {
    struct call *call;
    struct buffer *out;
    struct value indent; /* None, or the text of one level */
    struct str comma;
    struct str colon;
    bool sorts_keys;
    bool only_ascii;
    bool falls_back_on_str;
};

static void dump_text(const struct dumper *dumper, struct str text)
{
    struct buffer *out = dumper->out;
    size_t start = out->len;
    json_put_text(out, text);
    if (!dumper->only_ascii || (utf8_is_ascii(text) && !memchr(text.ptr, 0x7f, text.len)))
        return;
    struct str quoted = {.len = out->len - start};
    quoted.ptr = arena_copy(dumper->call->frame->arena, out->data + start, quoted.len);
    out->len = start;
    for (size_t at = 0; at < quoted.len;) {
        int32_t c = utf8_next(quoted, &at);
        if (c < 0x7f)
            buffer_put(out, (char)c);
        else if (c <= 0xffff)
            buffer_printf(out, "\\u%04x", c);
        else
            buffer_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
    }
}

/* The str() of a value, as a JSON string. */
static void dump_as_text(const struct dumper *dumper, struct value value)
{
    struct buffer *out = dumper->out;
    size_t start = out->len;
    value_put_str(out, value);
    struct str text = {.len = out->len - start};
    text.ptr = arena_copy(dumper->call->frame->arena, out->data + start, text.len);
    out->len = start;
    dump_text(dumper, text);
}

static void new_line(const struct dumper *dumper, size_t depth)
{
    if (dumper->indent.kind == VALUE_NONE)
        return;
    buffer_put(dumper->out, '\n');
    while (depth--)
        buffer_append(dumper->out, dumper->indent.text);
}

static bool dump(const struct dumper *dumper, struct value value, size_t depth);

static bool dump_key(const struct dumper *dumper, struct value key)
{
    if (key.kind == VALUE_STR)
        return dump(dumper, key, 0);
    if (key.kind != VALUE_NONE && !value_is_number(key)) {
        call_fail(dumper->call, "keys must be str, int, float, bool or None, not %s",
                  value_type_name(key));
        return false;
    }
    buffer_put(dumper->out, '"');
    dump(dumper, key, 0);
    buffer_put(dumper->out, '"');
    return true;
}

static bool dump_container(const struct dumper *dumper, struct value value, size_t depth)
{
    bool is_dict = value.kind == VALUE_DICT;
    const uint32_t *order = NULL;
    if (is_dict && dumper->sorts_keys &&
        !(order = builtin_sort(dumper->call, value.items, value.count, 2, false)))
        return false;
    buffer_put(dumper->out, is_dict ? '{' : '[');
    for (size_t i = 0; i < value.count; i++) {
        const struct value *item = &value.items[(order ? order[i] : i) << is_dict];
        if (i)
            buffer_append(dumper->out, dumper->comma);
        new_line(dumper, depth + 1);
        if (is_dict && !dump_key(dumper, *item++))
            return false;
        if (is_dict)
            buffer_append(dumper->out, dumper->colon);
        if (!dump(dumper, *item, depth + 1) || !call_allows(dumper->call, 1, dumper->out->len))
            return false;
    }
    if (value.count)
        new_line(dumper, depth);
    buffer_put(dumper->out, is_dict ? '}' : ']');
    return true;
}

static bool dump(const struct dumper *dumper, struct value value, size_t depth)
{
    bool is_foreign = value.kind == VALUE_BYTES || value.kind == VALUE_LOGICAL;
    if (value.kind == VALUE_LIST || value.kind == VALUE_DICT)
        return dump_container(dumper, value, depth);
    if (is_foreign && !dumper->falls_back_on_str) {
        call_fail(dumper->call, "Object of type %s is not JSON serializable",
                  value_type_name(value));
        return false;
    }
    if (is_foreign)
        dump_as_text(dumper, value);
    else if (value.kind == VALUE_STR)
        dump_text(dumper, value.text);
    else if (value.kind == VALUE_FLOAT && !isfinite(value.real))
        buffer_append(dumper->out, str_of(isnan(value.real) ? "NaN"
                                          : value.real < 0  ? "-Infinity"
                                                            : "Infinity"));
    else
        value_put_json(dumper->out, value);
    return true;
}

/* The value, then the settings in the order of `struct dumper`. */
static struct value dumps(struct call *call, const struct value *args)
{
    struct dumper dumper = {
        .call = call,
        .out = call_text(call),
        .indent = args[1],
        .comma = args[2].text,
        .colon = args[3].text,
        .sorts_keys = value_truth(args[4]),
        .only_ascii = value_truth(args[5]),
        .falls_back_on_str = value_truth(args[6]),
    };
    return dump(&dumper, args[0], 0) ? call_text_value(call, VALUE_STR) : NONE;
}

const struct kernel json_kernels[] = {
    {"json.loads", .column = loads},
    {"json.key", .column = as_key},
    {"json.dumps", .row = dumps},
    {0},
};
