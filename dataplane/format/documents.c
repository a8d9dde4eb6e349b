#include "dataplane/format/documents.h"

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

static const char *skip_space(const char *p, const char *end)
{
    while (p < end && is_space(*p))
        p++;
    return p;
}

enum layout json_layout_of(struct str start)
{
    const char *end = start.ptr + start.len;
    const char *first = skip_space(start.ptr, end);
    if (first == end)
        return LAYOUT_UNKNOWN;
    if (*first == '[') {
        const char *next = skip_space(first + 1, end);
        if (next == end)
            return LAYOUT_UNKNOWN;
        return *next == '{' || *next == ']' ? LAYOUT_DOCUMENTS : LAYOUT_LINES;
    }
    if (*first != '{')
        return LAYOUT_LINES;

    /* An object that goes on: its first line stops where a member or an element must follow. */
    const char *line_end = memchr(first, '\n', (size_t)(end - first));
    if (!line_end)
        return LAYOUT_UNKNOWN;
    const char *last = line_end;
    while (is_space(*last))
        last--;
    if (*last != '{' && *last != ',' && *last != '[')
        return LAYOUT_LINES;
    const char *next = skip_space(line_end, end);
    if (next == end)
        return LAYOUT_UNKNOWN;
    return *next == '"' || next[-1] != '\n' ? LAYOUT_DOCUMENTS : LAYOUT_LINES;
}

/* Takes a byte outside any string, and returns whether it ends the row. */
static bool ends_row(struct documents *state, char byte)
{
    bool outside = state->depth == 0;
    switch (byte) {
    case '\n':
        return outside && !state->in_array;
    case ',':
        return outside && state->in_array;
    case '[':
        if (outside && !state->in_array && !state->started)
            return state->in_array = true;
        state->depth++;
        break;
    case '{':
        state->depth++;
        break;
    case ']':
        if (outside && state->in_array) {
            state->in_array = false;
            return true;
        }
        state->depth -= !outside;
        break;
    case '}':
        state->depth -= !outside;
        break;
    case '"':
        state->in_string = true;
        break;
    default:
        break;
    }
    state->started |= !is_space(byte);
    return false;
}

static bool is_one_line(const char *start, const char *end)
{
    start = skip_space(start, end);
    return start >= end || !memchr(start, '\n', (size_t)(end - start));
}

/* An unindented object after an unfinished line is the next row: that line was cut off. */
static bool starts_afresh(const char *start, const char *p)
{
    return *p == '{' && p[-1] == '\n' && is_one_line(start, p - 1);
}

size_t documents_split(struct documents *state, struct str *text, struct str *rows, size_t limit)
{
    char *start = (char *)text->ptr;
    char *end = start + text->len;
    char *p = start + state->scanned;
    size_t count = 0;
    for (; p < end && count < limit; p++) {
        bool ends;
        if (state->in_string) {
            while (p < end - 1 && *p != '"' && *p != '\\' && *p != '\n')
                p++;
            /* No valid string holds a newline, so a lost quote spoils only its own line. */
            state->in_string = *p != '"' && *p != '\n';
            ends = *p == '\n' && is_one_line(start, p);
            p += *p == '\\';
        } else if (!state->in_array && state->depth && starts_afresh(start, p)) {
            p--;
            ends = true;
        } else {
            ends = ends_row(state, *p);
        }
        if (ends) {
            state->depth = 0;
            *p = '\n';
            rows[count++] = str_between(skip_space(start, p), p);
            start = p + 1;
            state->started = false;
        }
    }
    state->scanned = (size_t)(p - start);
    *text = str_between(start, end);
    return count;
}
