/* State of no fixed size: blobs in a table's pages, and lists made of them. */
#pragma once

#include "dataplane/base/str.h"
#include "dataplane/state/pages.h"

struct blob {
    page_ref next;
    uint32_t size;
    uint32_t capacity;
    char bytes[];
};

static inline struct blob *blob_at(const struct pages *pages, page_ref ref)
{
    return ref ? pages_at(pages, ref) : NULL;
}

/* An empty one, which `*ref` is made to refer to. */
static inline struct blob *blob_new(struct pages *pages, size_t capacity, page_ref *ref)
{
    capacity = align_up(capacity, 8);
    struct blob *blob = pages_alloc(pages, sizeof *blob + capacity);
    *blob = (struct blob){.capacity = (uint32_t)capacity};
    *ref = pages_ref(pages, blob);
    return blob;
}

static inline struct str blob_bytes(const struct blob *blob)
{
    return (struct str){blob->bytes, blob->size};
}

/* Overwrites the blob that `*ref` refers to, or makes a new one if there is none with the room. */
void blob_set(struct pages *pages, page_ref *ref, struct str bytes);

/* A chain of blobs that hold framed values. Zero is an empty one. */
struct list {
    page_ref first;
    page_ref last;
    uint64_t count;
};

/* `values` is `count` framed values, and padded. */
void list_append(struct pages *pages, struct list *list, struct str values, size_t count);
