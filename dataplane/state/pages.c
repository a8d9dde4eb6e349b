#include "dataplane/state/pages.h"

#include "include/bounds.h"

/* Pages double, so that a window with one key costs little and one with millions wastes little. */
#define FIRST_PAGE_BYTES 256UL
#define LARGEST_PAGE_BYTES (256 * KIB)

void pages_add(struct pages *pages, size_t least_size)
{
    ASSERT(least_size <= UINT32_MAX);
    if (!(pages->count & (pages->count - 1)))
        pages->list = must_realloc(pages->list, MAX(2UL * pages->count, 1) * sizeof *pages->list);
    size_t bytes = MIN(pages->bytes + FIRST_PAGE_BYTES, LARGEST_PAGE_BYTES);
    bytes = MAX(bytes, least_size + PADDING);
    pages->list[pages->count++] =
        (struct page){.data = must_alloc(bytes), .size = (uint32_t)(bytes - PADDING)};
    pages->bytes += bytes;
}

void pages_free(struct pages *pages)
{
    for (uint32_t i = 0; i < pages->count; i++)
        free(pages->list[i].data);
    free(pages->list);
    *pages = (struct pages){0};
}
