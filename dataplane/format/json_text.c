#include "dataplane/format/json_text.h"

#include <utf8proc.h>

#include "dataplane/format/json_encode.h"
#include "dataplane/format/json_scan.h"

const char json_short_escapes[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                      ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

/* Four hexadecimal digits, or -1. */
static int32_t hex_unit(const char *p)
{
    /* One more than each digit's value, so that anything else is 0. */
    static const uint8_t values[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (values[(uint8_t)p[i]] - 1U);
    return unit > 0xffff ? -1 : (int32_t)unit;
}

unsigned json_unicode_escape(const char *p, uint32_t *code_point)
{
    int32_t unit = p[1] == 'u' ? hex_unit(p + 2) : -1;
    *code_point = (uint32_t)unit;
    if (unit < 0xd800 || unit > 0xdfff)
        return unit < 0 ? 0 : 6;
    int32_t low = p[6] == '\\' && p[7] == 'u' ? hex_unit(p + 8) : -1;
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return 0;
    *code_point = 0x10000 + ((uint32_t)(unit & 0x3ff) << 10 | (uint32_t)(low & 0x3ff));
    return 12;
}

struct str json_unescape(struct arena *arena, struct str escaped)
{
    char *start = arena_alloc(arena, escaped.len);
    char *out = start;
    for (const char *p = escaped.ptr, *end = p + escaped.len; p < end;) {
        block bytes = block_load(p);
        size_t plain = mask_first(block_match(bytes, '\\') | 1ULL << BLOCK_BYTES);
        plain = MIN(plain, (size_t)(end - p));
        block_store(out, bytes);
        out += plain;
        p += plain;
        if (p < end && *p == '\\') {
            uint32_t code_point = (uint32_t)json_short_escapes[(uint8_t)p[1]];
            p += code_point ? 2 : json_unicode_escape(p, &code_point);
            if (code_point < 0x80)
                *out++ = (char)code_point;
            else
                out += utf8proc_encode_char((int32_t)code_point, (uint8_t *)out);
        }
    }
    return str_between(start, out);
}

static bool has_space_or_escape(struct str text)
{
    for (size_t at = 0; at < text.len; at += BLOCK_BYTES) {
        block bytes = block_load(text.ptr + at);
        uint64_t spaces = BLOCK_LESS(bytes, block_of(' ' + 1)) & ~block_non_ascii(bytes);
        if ((spaces | block_match(bytes, '\\')) & mask_below(text.len - at))
            return true;
    }
    return false;
}

struct str json_canonical(struct arena *arena, struct str value)
{
    if (!has_space_or_escape(value))
        return value;
    struct json_scanner s = {.end = value.ptr + value.len, .arena = arena};
    struct buffer out = {0};
    for (const char *p = value.ptr; p < s.end;) {
        if (*p == '"') {
            struct str text;
            p = scan_string(&s, p, &text);
            json_put_text(&out, text);
        } else if (*p++ > ' ') {
            buffer_put(&out, p[-1]);
        }
    }
    struct str canonical = {arena_string(arena, buffer_view(&out)), out.len};
    buffer_free(&out);
    return canonical;
}

struct str json_find_member(struct arena *arena, struct str object, struct str name)
{
    struct json_scanner s = {.end = object.ptr + object.len, .arena = arena};
    struct str found = STR_EMPTY;
    const char *p = scan_space(&s, object.ptr);
    if (*p != '{')
        return found;
    bool more;
    for (p = scan_open(&s, p, '}', &more); p && more; p = scan_next(&s, p, '}', &more)) {
        struct str key;
        const char *value = scan_key(&s, p, &key);
        p = value ? scan_value(&s, value, 1) : NULL;
        if (p && str_equal(key, name))
            found = str_between(value, p);
    }
    return found;
}
