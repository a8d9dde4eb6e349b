/*
 * The grammar of CSV: which delimiters and line ends count, and which are quoted or commented out.
 *
 * A quote opens a value only at its start, so `5" disk` is plain text. csv_step() defines that, a
 * byte at a time. csv_scan() gives the same answers for 64 bytes at once, by the parity of the
 * quotes, and falls back on csv_step() for a block where parity would be wrong.
 */
#pragma once

#include "dataplane/base/simd.h"
#include "dataplane/format/csv.h"

static ALWAYS_INLINE bool csv_is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static ALWAYS_INLINE bool csv_is_space(struct csv_marks marks, char c)
{
    return (c == ' ' || c == '\t') && c != marks.delimiter;
}

static ALWAYS_INLINE enum csv_state csv_step(struct csv_marks marks, enum csv_state state, char c)
{
    if (state == CSV_QUOTED)
        return c == '"' ? CSV_AFTER_QUOTE : CSV_QUOTED;
    if (csv_is_line_end(c))
        return CSV_VALUE_START;
    if (state == CSV_COMMENT || (marks.comment && c == marks.comment))
        return CSV_COMMENT;
    if (c == marks.delimiter || (state == CSV_VALUE_START && csv_is_space(marks, c)))
        return CSV_VALUE_START;
    return c == '"' && state != CSV_BARE ? CSV_QUOTED : CSV_BARE;
}

/* Masks of the bytes that count. */
struct csv_block {
    uint64_t delimiters;
    uint64_t line_ends;
    uint64_t comments; /* every byte of them */
    uint64_t unusual;  /* if none, no value goes on after its closing quote */
    enum csv_state state;
};

static NOINLINE __attribute__((unused)) struct csv_block
csv_scan_bytes(struct csv_marks marks, enum csv_state state, const char *p, size_t count)
{
    struct csv_block found = {.unusual = 1, .state = state};
    for (size_t i = 0; i < count; i++) {
        found.state = csv_step(marks, found.state, p[i]);
        bool separates = found.state == CSV_VALUE_START;
        found.delimiters |= (uint64_t)(separates && p[i] == marks.delimiter) << i;
        found.line_ends |= (uint64_t)(separates && csv_is_line_end(p[i])) << i;
        found.comments |= (uint64_t)(found.state == CSV_COMMENT) << i;
    }
    return found;
}

/* Each bit becomes the parity of those up to it. */
static ALWAYS_INLINE uint64_t mask_running_parity(uint64_t mask)
{
    for (unsigned shift = 1; shift < 64; shift *= 2)
        mask ^= mask << shift;
    return mask;
}

/* Scans the first 64 of `left` padded bytes, or all of them if they are fewer, but at least one. */
static ALWAYS_INLINE struct csv_block csv_scan(struct csv_marks marks, enum csv_state state,
                                               const char *p, size_t left)
{
    size_t count = MIN(left, 64);
    uint64_t valid = mask_below(count);
    if (UNLIKELY(marks.comment) && (state == CSV_COMMENT || match_64(p, marks.comment) & valid))
        return csv_scan_bytes(marks, state, p, count);

    uint64_t quotes = match_64(p, '"') & valid;
    uint64_t delimiters = match_64(p, marks.delimiter) & valid;
    uint64_t line_ends = (match_64(p, '\n') | match_64(p, '\r')) & valid;
    uint64_t separators = delimiters | line_ends;
    uint64_t inside = -(uint64_t)(state == CSV_QUOTED);
    if (quotes) {
        inside ^= mask_running_parity(quotes);
        uint64_t may_open = (separators | quotes) << 1 | (state != CSV_BARE);
        if (UNLIKELY(quotes & inside & ~may_open))
            return csv_scan_bytes(marks, state, p, count);
    }

    uint64_t after_closing = (quotes & ~inside) << 1 | (state == CSV_AFTER_QUOTE);
    uint64_t bare = ~(separators | quotes | inside);
    size_t last = count - 1;
    if (UNLIKELY(csv_is_space(marks, p[last]))) {
        uint64_t starts = separators << 1 | (state == CSV_VALUE_START);
        uint64_t spaces = (match_64(p, ' ') | match_64(p, '\t')) & ~delimiters;
        /* The carry runs through each stretch of spaces that starts a value, and clears it. */
        bare &= ~spaces | (spaces + (starts & spaces));
    }
    return (struct csv_block){
        .delimiters = delimiters & ~inside,
        .line_ends = line_ends & ~inside,
        .unusual = after_closing & ~(separators | quotes) & valid,
        .state = CSV_BARE * (bare >> last & 1) + CSV_QUOTED * (inside >> last & 1) +
                 CSV_AFTER_QUOTE * ((quotes & ~inside) >> last & 1),
    };
}
