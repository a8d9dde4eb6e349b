#include "dataplane/format/binary.h"

uint32_t binary_search_variants(struct binary_walker *walker, uint64_t tag, uint8_t *guess)
{
    for (uint32_t i = 0; i < walker->layout->n_variants; i++) {
        if (walker->layout->variants[i]->tag == tag) {
            *guess = (uint8_t)i;
            return i;
        }
    }
    return NO_VARIANT;
}

size_t binary_split(struct binary_walker *walker, struct str *text, struct str *messages,
                    size_t limit)
{
    const BinaryLayout *layout = walker->layout;
    size_t count = 0;
    while (count < limit && text->len >= layout->header->size) {
        struct str rest = {text->ptr + layout->header->size, text->len - layout->header->size};
        struct binary_record record;
        for (uint64_t left = layout->count ? binary_count(layout, text->ptr) : 1; left; left--)
            if (binary_step(walker, &rest, &record) >= BINARY_CUT_OFF)
                return count;
        messages[count++] = str_between(text->ptr, rest.ptr);
        *text = rest;
    }
    return count;
}
