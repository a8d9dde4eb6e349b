#include "dataplane/base/str.h"

const char str_nothing[PADDING];

size_t utf8_valid_prefix(struct str s)
{
    size_t at = 0;
    while (at < s.len) {
        uint64_t high = load_u64(s.ptr + at) & 0x8080808080808080;
        if (!high) {
            at += 8;
            continue;
        }
        at += (size_t)__builtin_ctzll(high) / 8;
        if (at >= s.len)
            break;
        unsigned length = utf8_sequence_length(s.ptr + at);
        if (!length || at + length > s.len)
            return at;
        at += length;
    }
    return s.len;
}

struct str utf8_truncate(struct str s, size_t limit)
{
    if (s.len <= limit)
        return s;
    while (limit && (s.ptr[limit] & 0xc0) == 0x80)
        limit--;
    return (struct str){s.ptr, limit};
}
