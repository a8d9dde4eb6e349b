#include "dataplane/format/lines.h"

#include "dataplane/base/simd.h"

size_t ISA_NAME(lines_split)(struct str *text, struct str *lines, size_t limit)
{
    const char *bytes = text->ptr;
    size_t count = 0;

    /*
     * First the offsets of the line ends, kept in `len`. Whether a block holds one is a coin toss
     * for the branch predictor, so the first is stored without asking.
     */
    for (size_t at = 0; at < text->len && count < limit; at += 64) {
        uint64_t ends = match_64(bytes + at, '\n');
        if (UNLIKELY(text->len - at < 64))
            ends &= mask_below(text->len - at);
        lines[count].len = at + mask_first(ends | 1ULL << 63);
        count += ends != 0;
        while (UNLIKELY(ends &= ends - 1) && count < limit)
            lines[count++].len = at + mask_first(ends);
    }

    size_t start = 0;
    for (size_t i = 0; i < count; i++) {
        size_t end = lines[i].len;
        lines[i] =
            (struct str){bytes + start, end - start - (end > start && bytes[end - 1] == '\r')};
        start = end + 1;
    }
    *text = (struct str){bytes + start, text->len - start};
    return count;
}
