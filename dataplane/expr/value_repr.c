/* Values as Python prints them. */
#include "dataplane/base/number.h"
#include "dataplane/expr/logical.h"
#include "dataplane/expr/unicode.h"
#include "dataplane/expr/value.h"

#define QUOTED_BYTES 200

static void put_escape(struct buffer *out, int32_t c)
{
    if (c == '\n' || c == '\r' || c == '\t')
        buffer_printf(out, "\\%c", c == '\n' ? 'n' : c == '\r' ? 'r' : 't');
    else if (c <= 0xff)
        buffer_printf(out, "\\x%02x", c);
    else if (c <= 0xffff)
        buffer_printf(out, "\\u%04x", c);
    else
        buffer_printf(out, "\\U%08x", c);
}

static void put_quoted(struct buffer *out, struct str text, bool is_bytes)
{
    char quote = memchr(text.ptr, '\'', text.len) && !memchr(text.ptr, '"', text.len) ? '"' : '\'';
    if (is_bytes)
        buffer_put(out, 'b');
    buffer_put(out, quote);
    for (size_t at = 0; at < text.len;) {
        int32_t c = is_bytes ? (uint8_t)text.ptr[at++] : utf8_next(text, &at);
        if (c == quote || c == '\\')
            buffer_put(out, '\\');
        if (unicode_is_printable(c) && !(is_bytes && c >= 0x80))
            utf8_put(out, c);
        else
            put_escape(out, c);
    }
    buffer_put(out, quote);
}

static void put_container(struct buffer *out, struct value value)
{
    bool is_dict = value.kind == VALUE_DICT;
    buffer_put(out, is_dict ? '{' : '[');
    for (size_t i = 0; i < value.count << is_dict; i++) {
        if (i)
            buffer_append(out, is_dict && i % 2 ? STR(": ") : STR(", "));
        value_put_repr(out, value.items[i]);
    }
    buffer_put(out, is_dict ? '}' : ']');
}

void value_put_repr(struct buffer *out, struct value value)
{
    switch (value.kind) {
    case VALUE_NONE:
        buffer_append(out, STR("None"));
        break;
    case VALUE_BOOL:
        buffer_append(out, value.integer ? STR("True") : STR("False"));
        break;
    case VALUE_INT:
        buffer_commit(out, int_format(buffer_reserve(out, NUMBER_TEXT_MAX), value.integer));
        break;
    case VALUE_BIG_INT:
        buffer_append(out, value.text);
        break;
    case VALUE_FLOAT:
        buffer_commit(out, float_format(buffer_reserve(out, NUMBER_TEXT_MAX), value.real));
        break;
    case VALUE_STR:
    case VALUE_BYTES:
        put_quoted(out, value.text, value.kind == VALUE_BYTES);
        break;
    case VALUE_LOGICAL:
        logical_put_repr(out, value);
        break;
    case VALUE_LIST:
    case VALUE_DICT:
        put_container(out, value);
    }
}

void value_put_str(struct buffer *out, struct value value)
{
    if (value.kind == VALUE_STR)
        buffer_append(out, value.text);
    else if (value.kind == VALUE_LOGICAL)
        logical_put_str(out, value);
    else
        value_put_repr(out, value);
}

const char *value_quote(struct arena *arena, struct value value)
{
    struct buffer out = {0};
    value_put_repr(&out, value);
    struct str start = utf8_truncate(buffer_view(&out), QUOTED_BYTES);
    char *quoted = arena_printf(arena, "%.*s%s", STR_ARGS(start), start.len < out.len ? "..." : "");
    buffer_free(&out);
    return quoted;
}
