#include "dataplane/net/delivery.h"

#include "dataplane/base/simd.h"
#include "dataplane/format/lines.h"

/* Where the first newline of the padded text is, or its length if it has none. */
static ALWAYS_INLINE size_t line_end(const char *text, size_t length)
{
    size_t at = 0;
    uint64_t ends = match_64(text, '\n');
    while (length - at > 64 && !ends)
        ends = match_64(text + (at += 64), '\n');
    /* Without a branch, since whether some old newline lies past the end is a coin toss. */
    size_t end = at + mask_first(ends | 1ULL << 63) + !ends;
    return MIN(end, length);
}

void ISA_NAME(delivery_cut)(struct datagram_records *records, struct delivery *delivery)
{
    const bool lines = records->plan->lines;
    const bool skips_blank = records->plan->skips_blank_lines;
    const struct datagram *datagram = delivery->next;
    const struct datagram *const last = delivery->end;
    size_t offset = delivery->offset;
    size_t count = 0;

    while (datagram < last && count < BATCH_ROWS) {
        char *text = datagram->payload + offset;
        size_t left = datagram->length - offset;
        size_t end = left;
        struct str record = {text, left};
        bool keep = true;
        if (UNLIKELY(datagram->fault)) {
            records->any_fault = true;
        } else if (lines) {
            end = line_end(text, left);
            record.len = end - (end && text[end - 1] == '\r');
            if (UNLIKELY(text[0] <= ' ' || !left))
                keep = left && !(skips_blank && line_is_blank(record));
        }
        records->texts[count] = record;
        records->datagrams[count] = datagram;
        count += keep;

        if (LIKELY(end + 1 >= left)) {
            /* After the search, whose loads would otherwise wait for this store. */
            text[left] = '\n';
            datagram++;
            offset = 0;
        } else {
            offset += end + 1;
        }
    }
    records->count = (uint32_t)count;
    delivery->next = datagram;
    delivery->offset = (uint32_t)offset;
}
