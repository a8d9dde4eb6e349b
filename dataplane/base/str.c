#include "dataplane/base/str.h"

#include <utf8proc.h>

#include "dataplane/base/utf8.h"

const char str_nothing[PADDING];

/* For less than a block. What follows it in memory must not finish its last character. */
static bool tail_is_valid(struct str tail)
{
    uint64_t inside = mask_below(tail.len);
    if (LIKELY(!(block_non_ascii(block_load(tail.ptr)) & inside)))
        return true;
    static const uint8_t least_unfinished_lead[] = {0xc0, 0xe0, 0xf0};
    bool unfinished = false;
    for (size_t back = 0; back < MIN(tail.len, 3); back++)
        unfinished |= (uint8_t)tail.ptr[tail.len - 1 - back] >= least_unfinished_lead[back];
    return !unfinished && !(utf8_block_errors(tail.ptr) & inside);
}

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
    if (at + BLOCK_BYTES > s.len && tail_is_valid((struct str){s.ptr + at, s.len - at}))
        return s.len;
    /* The block that holds the first error. */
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
