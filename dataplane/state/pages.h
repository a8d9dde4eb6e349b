/* The memory that state lives in: pages that are only added to, never move, and hold no pointers.
 */
#pragma once

#include "dataplane/base/base.h"

/* A place in some pages that stays true if they are written out and read back. 0 is nowhere. */
typedef uint64_t page_ref;

struct page {
    char *data; /* padded */
    uint32_t used;
    uint32_t size;
};

/* Zero is no pages. */
struct pages {
    struct page *list;
    uint32_t count;
    size_t bytes; /* allocated */
};

void pages_add(struct pages *pages, size_t least_size);
void pages_free(struct pages *pages);

/* Uninitialised. `size` is a multiple of 8. */
static inline void *pages_alloc(struct pages *pages, size_t size)
{
    struct page *last = pages->count ? &pages->list[pages->count - 1] : NULL;
    if (UNLIKELY(!last || size > last->size - last->used)) {
        pages_add(pages, size);
        last = &pages->list[pages->count - 1];
    }
    last->used += (uint32_t)size;
    return last->data + last->used - size;
}

/* The reference to what pages_alloc() has just returned. */
static inline page_ref pages_ref(const struct pages *pages, const void *newest)
{
    return (uint64_t)pages->count << 32 |
           (uint64_t)((const char *)newest - pages->list[pages->count - 1].data);
}

static inline void *pages_at(const struct pages *pages, page_ref ref)
{
    return pages->list[(ref >> 32) - 1].data + (uint32_t)ref;
}
