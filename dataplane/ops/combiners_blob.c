/* The combiners whose state has no fixed size, and so lives in the table's blobs. */
#include "dataplane/data/codec.h"
#include "dataplane/ops/combiners.h"

/* A list's blobs double up to this size, so a long one is read in long runs. */
#define LARGEST_LIST_BLOB (16 * 1024UL)

struct blob {
    page_ref next;
    uint32_t size;
    uint32_t capacity;
    char bytes[];
};

/* A chain of blobs that hold framed values. */
struct list {
    page_ref first;
    page_ref last;
    uint64_t count;
};

static struct blob *blob_at(const struct table *table, page_ref ref)
{
    return ref ? pages_at(&table->blobs, ref) : NULL;
}

static struct blob *blob_new(struct table *table, size_t capacity, page_ref *ref)
{
    capacity = align_up(capacity, 8);
    struct blob *blob = pages_alloc(&table->blobs, sizeof *blob + capacity);
    *blob = (struct blob){.capacity = (uint32_t)capacity};
    *ref = pages_ref(&table->blobs, blob);
    return blob;
}

static struct str blob_bytes(const struct blob *blob)
{
    return (struct str){blob->bytes, blob->size};
}

static void blob_append(struct blob *blob, struct str bytes)
{
    memcpy(blob->bytes + blob->size, bytes.ptr, bytes.len);
    blob->size += (uint32_t)bytes.len;
}

static void list_append(struct table *table, struct list *list, struct str values)
{
    struct blob *last = blob_at(table, list->last);
    if (!last || values.len > last->capacity - last->size) {
        size_t capacity = MAX(values.len, last ? MIN(2UL * last->capacity, LARGEST_LIST_BLOB) : 0);
        page_ref *link = last ? &last->next : &list->first;
        last = blob_new(table, capacity, link);
        list->last = *link;
    }
    blob_append(last, values);
}

static void group_add(const struct accumulators *to, const struct vec *values)
{
    struct buffer value = {0};
    for (size_t i = 0; i < to->count; i++) {
        struct list *list = state_of(to, i);
        value.len = 0;
        codec_put_framed(&value, values, i);
        list_append(to->tables[i], list, buffer_view(&value));
        list->count++;
    }
    buffer_free(&value);
}

static void group_merge(const struct accumulators *to, const struct accumulators *from)
{
    for (size_t i = 0; i < to->count; i++) {
        struct list *list = state_of(to, i), *part = state_of(from, i);
        for (struct blob *blob = blob_at(from->tables[i], part->first); blob;
             blob = blob_at(from->tables[i], blob->next))
            list_append(to->tables[i], list, blob_bytes(blob));
        list->count += part->count;
    }
}

static struct vec group_finish(const struct accumulators *from, const Type *type,
                               struct faults *faults)
{
    struct vec lists = vec_new(faults->arena, type, from->count);
    size_t total = 0;
    for (size_t i = 0; i < from->count; i++) {
        uint64_t count = ((struct list *)state_of(from, i))->count;
        if (UNLIKELY(total + count > UINT32_MAX)) {
            faults_add(faults, i, REASON__TOO_LARGE, "a group of %lu values is too large", count);
            count = 0;
        }
        lists.spans[i] = (struct span){(uint32_t)total, (uint32_t)count};
        total += count;
    }
    const char **values = ARENA_ARRAY(faults->arena, const char *, total);
    const char **end = values;
    for (size_t i = 0; i < from->count; i++) {
        page_ref first = lists.spans[i].count ? ((struct list *)state_of(from, i))->first : 0;
        for (struct blob *blob = blob_at(from->tables[i], first); blob;
             blob = blob_at(from->tables[i], blob->next))
            end = codec_unframe(blob_bytes(blob), end);
    }
    *lists.children = codec_take(faults->arena, type->element, values, total);
    return lists;
}

const struct combiner group_combiner = {sizeof(struct list), group_add, group_merge, group_finish};

/* `wanted` is 1 for the greatest and -1 for the least. The state refers to one blob. */
static void offer_text(const struct accumulators *to, size_t i, struct str text, int wanted)
{
    page_ref *ref = state_of(to, i);
    struct blob *best = blob_at(to->tables[i], *ref);
    if (best && (wanted > 0 ? str_compare(text, blob_bytes(best))
                            : str_compare(blob_bytes(best), text)) <= 0)
        return;
    if (!best || text.len > best->capacity)
        best = blob_new(to->tables[i], MAX(text.len, best ? 2UL * best->capacity : 0), ref);
    best->size = 0;
    blob_append(best, text);
}

static void text_add(const struct accumulators *to, const struct vec *values, int wanted)
{
    for (size_t i = 0; i < to->count; i++)
        if (!vec_is_null(values, i))
            offer_text(to, i, values->strs[i], wanted);
}

static const struct blob *best_text(const struct accumulators *from, size_t i)
{
    return blob_at(from->tables[i], *(page_ref *)state_of(from, i));
}

static void text_merge(const struct accumulators *to, const struct accumulators *from, int wanted)
{
    for (size_t i = 0; i < to->count; i++)
        if (best_text(from, i))
            offer_text(to, i, blob_bytes(best_text(from, i)), wanted);
}

static struct vec text_finish(const struct accumulators *from, const Type *type,
                              struct faults *faults)
{
    struct vec results = vec_new(faults->arena, type, from->count);
    for (size_t i = 0; i < from->count; i++) {
        if (best_text(from, i))
            results.strs[i] = blob_bytes(best_text(from, i));
        else
            vec_set_null(faults->arena, &results, from->count, i);
    }
    return results;
}

static void min_text_add(const struct accumulators *to, const struct vec *values)
{
    text_add(to, values, -1);
}

static void max_text_add(const struct accumulators *to, const struct vec *values)
{
    text_add(to, values, 1);
}

static void min_text_merge(const struct accumulators *to, const struct accumulators *from)
{
    text_merge(to, from, -1);
}

static void max_text_merge(const struct accumulators *to, const struct accumulators *from)
{
    text_merge(to, from, 1);
}

const struct combiner min_text_combiner = {sizeof(page_ref), min_text_add, min_text_merge,
                                           text_finish};
const struct combiner max_text_combiner = {sizeof(page_ref), max_text_add, max_text_merge,
                                           text_finish};
