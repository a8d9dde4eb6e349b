#include "dataplane/base/str.h"

#include <utf8proc.h>

#include "dataplane/base/utf8.h"

const char str_nothing[PADDING];

size_t utf8_valid_prefix(struct str s)
{
    size_t at = 0;
    while (at + BLOCK_BYTES <= s.len) {
        if (LIKELY(!block_non_ascii(block_load(s.ptr + at))))
            at += BLOCK_BYTES;
        else if (LIKELY(!utf8_block_errors(s.ptr + at)))
            at += utf8_block_advance(s.ptr + at);
        else
            break;
    }
    if (at + BLOCK_BYTES > s.len &&
        !(block_non_ascii(block_load(s.ptr + at)) & mask_below(s.len - at)))
        return s.len;
    /* The tail, or the block that holds the first error. */
    for (int32_t code_point; at < s.len;) {
        ssize_t length =
            utf8proc_iterate((const uint8_t *)s.ptr + at, (ssize_t)(s.len - at), &code_point);
        if (length < 0)
            break;
        at += (size_t)length;
    }
    return at;
}

struct str utf8_truncate(struct str s, size_t limit)
{
    if (s.len <= limit)
        return s;
    while (limit && (s.ptr[limit] & 0xc0) == 0x80)
        limit--;
    return (struct str){s.ptr, limit};
}

static int by_text(const void *a, const void *b)
{
    return str_compare(*(const struct str *)a, *(const struct str *)b);
}

void strs_sort(struct str *strs, size_t count)
{
    if (count)
        qsort(strs, count, sizeof *strs, by_text);
}
