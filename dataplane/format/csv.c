#include "dataplane/format/csv_scan.h"

bool csv_is_blank(struct csv_marks marks, struct str record)
{
    for (const char *p = record.ptr; p < record.ptr + record.len; p++)
        if (*p != marks.delimiter && !csv_is_space(marks, *p))
            return marks.comment && *p == marks.comment;
    return true;
}

size_t csv_cells(struct csv_marks marks, struct str record, struct str *cells, size_t limit)
{
    const char *start = record.ptr, *end = record.ptr + record.len;
    enum csv_state state = CSV_VALUE_START;
    size_t count = 0;
    for (const char *p = start; p < end; p += 64) {
        struct csv_block found = csv_scan(marks, state, p, (size_t)(end - p));
        state = found.state;
        if (found.comments)
            end = p + mask_first(found.comments);
        for (uint64_t left = found.delimiters & mask_below((size_t)(end - p)); left;
             left &= left - 1, count++) {
            if (count < limit)
                cells[count] = str_between(start, p + mask_first(left));
            start = p + mask_first(left) + 1;
        }
    }
    if (count < limit)
        cells[count] = str_between(start, end);
    return count + 1;
}

static struct str trimmed(struct str text)
{
    while (text.len && (*text.ptr == ' ' || *text.ptr == '\t'))
        text = (struct str){text.ptr + 1, text.len - 1};
    while (text.len && (text.ptr[text.len - 1] == ' ' || text.ptr[text.len - 1] == '\t'))
        text.len--;
    return text;
}

struct csv_cell csv_unquote(struct arena *arena, struct str cell)
{
    cell = trimmed(cell);
    if (!cell.len || *cell.ptr != '"')
        return (struct csv_cell){.text = cell};

    const char *p = cell.ptr + 1, *end = cell.ptr + cell.len;
    const char *quote = memchr(p, '"', (size_t)(end - p));
    if (quote == end - 1)
        return (struct csv_cell){.text = str_between(p, quote), .quoted = true};

    char *text = arena_alloc(arena, cell.len), *out = text;
    for (; quote; p = quote + 2, quote = memchr(p, '"', (size_t)(end - p))) {
        out = mempcpy(out, p, (size_t)(quote - p));
        if (quote == end - 1)
            return (struct csv_cell){.text = str_between(text, out), .quoted = true};
        if (quote[1] != '"')
            return (struct csv_cell){cell, true, "goes on after its closing quote"};
        *out++ = '"';
    }
    return (struct csv_cell){cell, true, "has a quote that is never closed"};
}
