#include "dataplane/format/records.h"

#include "dataplane/format/lines.h"
#include "include/bounds.h"

/* Well within the second-level cache, where the decoder then finds it. */
#define READ_BYTES (256 * KIB)
#define LAYOUT_PROBE_BYTES (64 * KIB)
#define BYTE_ORDER_MARK STR("\xef\xbb\xbf")

bool records_open(struct records *r, const InputFile *file, bool json, uint64_t begin, uint64_t end,
                  struct error *error)
{
    *r = (struct records){
        .json = json,
        .range_end = end,
        .text = {.data = r->text.data, .capacity = r->text.capacity},
        .text_offset = begin ? begin - 1 : 0,
        .layout = begin ? LAYOUT_LINES : LAYOUT_UNKNOWN,
        .seeking_start = begin > 0,
    };
    buffer_reserve(&r->text, 0);
    if (!reader_open(&r->reader, file, error))
        return false;
    if (begin)
        reader_seek(&r->reader, r->text_offset);
    return true;
}

void records_close(struct records *r)
{
    reader_close(&r->reader);
}

void records_free(struct records *r)
{
    records_close(r);
    buffer_free(&r->text);
}

static struct str unused_text(const struct records *r)
{
    return (struct str){r->text.data + r->used, r->text.len - r->used};
}

static enum read_result read_more(struct records *r, struct error *error)
{
    buffer_consume(&r->text, r->used);
    r->text_offset += r->used;
    r->used = 0;

    /* Past the range only the last line is wanted, and it is probably short. */
    uint64_t reached = r->text_offset + r->text.len;
    size_t size = reached < r->range_end ? MIN(r->range_end - reached, READ_BYTES) : 4 * KIB;
    size = MIN(MAX(size, r->text.len), MAX_ROW_BYTES + 1 - r->text.len);
    bool stopped = r->stop_offset && r->reader.offset >= r->stop_offset;
    enum read_result result = stopped ? READ_END : reader_read(&r->reader, &r->text, size, error);
    if (result == READ_WAIT && r->stop_offset)
        result = READ_END;
    if (result == READ_END) {
        r->ended = true;
        if (r->oversized || (r->text.len && r->text.data[r->text.len - 1] != '\n'))
            buffer_put(&r->text, '\n');
    }
    return result;
}

static void find_layout(struct records *r)
{
    struct str start = unused_text(r);
    if (!r->ended && start.len < BYTE_ORDER_MARK.len && str_starts_with(BYTE_ORDER_MARK, start))
        return;
    if (str_starts_with(start, BYTE_ORDER_MARK))
        r->used += BYTE_ORDER_MARK.len;
    r->layout = r->json ? json_layout_of(unused_text(r)) : LAYOUT_LINES;
    if (r->layout == LAYOUT_UNKNOWN && (r->ended || start.len >= LAYOUT_PROBE_BYTES))
        r->layout = LAYOUT_LINES;
}

static void seek_start(struct records *r)
{
    struct str text = unused_text(r);
    const char *newline = memchr(text.ptr, '\n', text.len);
    r->used = newline ? (size_t)(newline + 1 - r->text.data) : r->text.len;
    r->seeking_start = !newline;
}

static size_t split(struct records *r, struct str *found, size_t limit)
{
    struct str text = unused_text(r);
    size_t count = 0;
    if (r->layout == LAYOUT_DOCUMENTS)
        count = documents_split(&r->documents, &text, found, limit);
    else if (!r->searched || memchr(text.ptr + r->searched, '\n', text.len - r->searched))
        count = lines_split(&text, found, limit);
    r->searched = count < limit ? text.len : 0;
    r->used = r->text.len - text.len;
    return count;
}

static size_t keep_own_rows(const struct records *r, struct str *found, size_t count)
{
    while (count && records_offset_of(r, found[count - 1]) >= r->range_end)
        count--;
    if (!r->json)
        return count;
    size_t kept = 0;
    while (kept < count && LIKELY(*found[kept].ptr == '{'))
        kept++;
    for (size_t i = kept; i < count; i++)
        if (!line_is_blank(found[i]))
            found[kept++] = found[i];
    return kept;
}

/* Gives up all the text, which holds no end of a record. */
static struct str take_unfinished(struct records *r)
{
    struct str text = unused_text(r);
    r->used = r->text.len;
    r->documents.scanned -= MIN(r->documents.scanned, text.len);
    r->searched = 0;
    return text;
}

static enum records_result finish(struct records *r, struct str *found, size_t *count,
                                  struct error *error)
{
    if (r->documents.in_array && !r->stop_offset) {
        error_set(error,
                  "%s is cut off, or has an unclosed bracket in the row at byte %lu: it ends "
                  "inside its JSON array",
                  r->reader.file->path, r->text_offset + r->used);
        return RECORDS_FAILED;
    }
    if (r->used == r->text.len && !r->oversized)
        return RECORDS_END;
    /* An object that was never closed. It ends in the newline that read_more() made sure of. */
    found[0] = take_unfinished(r);
    found[0].len -= found[0].len > 0;
    *count = 1;
    return RECORDS_SOME;
}

enum records_result records_next(struct records *r, struct str *found, size_t limit, size_t *count,
                                 struct error *error)
{
    *count = 0;
    for (;;) {
        if (r->layout == LAYOUT_UNKNOWN)
            find_layout(r);
        if (r->seeking_start)
            seek_start(r);
        if (r->text_offset + r->used >= r->range_end && !r->oversized)
            return RECORDS_END;

        if (r->layout != LAYOUT_UNKNOWN && !r->seeking_start)
            *count = split(r, found, r->oversized ? 1 : limit);
        if (!*count && r->ended) {
            enum records_result result = finish(r, found, count, error);
            if (result != RECORDS_SOME)
                return result;
        }
        if (*count && r->oversized) {
            r->oversized = false;
            return RECORDS_LAST_PIECE;
        }
        if (*count) {
            *count = keep_own_rows(r, found, *count);
            return RECORDS_SOME;
        }
        if (unused_text(r).len > (r->oversized ? 0 : MAX_ROW_BYTES)) {
            r->oversized = true;
            found[(*count)++] = take_unfinished(r);
            return RECORDS_PIECE;
        }

        enum read_result result = read_more(r, error);
        if (result == READ_WAIT || result == READ_FAILED)
            return result == READ_WAIT ? RECORDS_WAIT : RECORDS_FAILED;
    }
}

bool records_can_split(const InputFile *file, bool json)
{
    if (file->pipe)
        return false;
    /* A file that cannot be read is not split. Whoever reads it then reports why. */
    struct error ignored = {0};
    struct records r = {0};
    bool readable = records_open(&r, file, json, 0, LAYOUT_PROBE_BYTES, &ignored);
    while (readable && r.layout == LAYOUT_UNKNOWN) {
        readable = read_more(&r, &ignored) != READ_FAILED;
        find_layout(&r);
    }
    bool can_split =
        readable && r.layout == LAYOUT_LINES && r.reader.compression == COMPRESSION__UNCOMPRESSED;
    records_free(&r);
    return can_split;
}
