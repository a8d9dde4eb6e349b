/* Values from and to the text in a JSON column. The decoder has validated it already. */
#include <math.h>

#include "dataplane/base/number.h"
#include "dataplane/expr/value.h"
#include "dataplane/format/json_encode.h"
#include "dataplane/format/json_scan.h"

struct reader {
    struct arena *arena;
    const char *at;
    const char *end;
};

static struct value read_value(struct reader *reader);

static struct value read_string(struct reader *reader)
{
    struct json_scanner scanner = {reader->end, .arena = reader->arena};
    struct str text = STR_EMPTY;
    reader->at = scan_string(&scanner, reader->at, &text);
    return str_value(text);
}

/* Not with scan_number(): nothing marks the end of a value in a column, and digits may follow. */
static struct value read_number(struct reader *reader)
{
    const char *start = reader->at;
    bool integral = true;
    for (; reader->at < reader->end && !strchr(",]}", *reader->at); reader->at++)
        integral &= !continues_number(*reader->at);
    struct str text = str_between(start, reader->at);
    struct value number = {integral ? VALUE_INT : VALUE_FLOAT, .integer = 0};
    if (!integral)
        float_parse(text.ptr, text.len, &number.real);
    else if (!number_as_int(text, &number.integer))
        return (struct value){VALUE_BIG_INT, .text = text};
    return number;
}

/* An object reads as a list of keys and values, with a colon for every other comma. */
static struct value read_container(struct reader *reader)
{
    bool is_object = *reader->at++ == '{';
    char closer = is_object ? '}' : ']';
    struct value *items = NULL;
    size_t count = 0;
    while (*reader->at != closer) {
        reader->at += count != 0;
        struct value item = read_value(reader);
        ARENA_PUSH(reader->arena, items, count, item);
    }
    reader->at++;
    return is_object ? dict_value(items, count / 2) : list_value(items, count);
}

static struct value read_word(struct reader *reader, size_t length, struct value value)
{
    reader->at += length;
    return value;
}

static struct value read_value(struct reader *reader)
{
    switch (*reader->at) {
    case '"':
        return read_string(reader);
    case '[':
    case '{':
        return read_container(reader);
    case 't':
        return read_word(reader, strlen("true"), bool_value(true));
    case 'f':
        return read_word(reader, strlen("false"), bool_value(false));
    case 'n':
        return read_word(reader, strlen("null"), NONE);
    default:
        return read_number(reader);
    }
}

struct value value_of_json(struct arena *arena, struct str text)
{
    /* A row that failed to decode is empty. */
    return text.len ? read_value(&(struct reader){arena, text.ptr, text.ptr + text.len}) : NONE;
}

static bool put_container(struct buffer *out, struct value value)
{
    bool is_dict = value.kind == VALUE_DICT;
    buffer_put(out, is_dict ? '{' : '[');
    for (size_t i = 0; i < value.count << is_dict; i++) {
        if (i)
            buffer_put(out, is_dict && i % 2 ? ':' : ',');
        bool bad_key = is_dict && i % 2 == 0 && value.items[i].kind != VALUE_STR;
        if (bad_key || !value_put_json(out, value.items[i]))
            return false;
    }
    buffer_put(out, is_dict ? '}' : ']');
    return true;
}

bool value_put_json(struct buffer *out, struct value value)
{
    switch (value.kind) {
    case VALUE_NONE:
        buffer_append(out, STR("null"));
        return true;
    case VALUE_BOOL:
        buffer_append(out, value.integer ? STR("true") : STR("false"));
        return true;
    case VALUE_STR:
        json_put_text(out, value.text);
        return true;
    case VALUE_LOGICAL:
        return value_put_json(out, value_as_stored(value));
    case VALUE_BYTES:
        return false;
    case VALUE_LIST:
    case VALUE_DICT:
        return put_container(out, value);
    default:
        value_put_repr(out, value);
        return value.kind != VALUE_FLOAT || isfinite(value.real);
    }
}
