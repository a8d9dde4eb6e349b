#include "dataplane/state/blobs.h"

/* A list's blobs double up to this size, so a long one is read in long runs. */
#define LARGEST_LIST_BLOB (16 * 1024UL)

void blob_set(struct pages *pages, page_ref *ref, struct str bytes)
{
    struct blob *blob = blob_at(pages, *ref);
    if (!blob || bytes.len > blob->capacity)
        blob = blob_new(pages, MAX(bytes.len, blob ? 2UL * blob->capacity : 0), ref);
    memcpy(blob->bytes, bytes.ptr, bytes.len);
    blob->size = (uint32_t)bytes.len;
}

void list_append(struct pages *pages, struct list *list, struct str values, size_t count)
{
    struct blob *last = blob_at(pages, list->last);
    list->count += count;
    if (last && values.len <= last->capacity - last->size) {
        memcpy(last->bytes + last->size, values.ptr, values.len);
        last->size += (uint32_t)values.len;
        return;
    }
    size_t capacity = MAX(values.len, last ? MIN(2UL * last->capacity, LARGEST_LIST_BLOB) : 0);
    page_ref *link = last ? &last->next : &list->first;
    last = blob_new(pages, capacity, link);
    list->last = *link;
    /* Pages are padded, and nothing follows the newest blob, so whole blocks can be written. */
    str_copy_padded(last->bytes, values);
    last->size = (uint32_t)values.len;
}
