/* Finding the records of CSV text, and the cells of a record. All text is padded. */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/isa.h"

/* Those that a file is tried with. */
#define CSV_DELIMITERS ",;\t|"
#define CSV_DELIMITER_COUNT (sizeof CSV_DELIMITERS - 1)

/* Any other was given by the user, and so has no rival for its place. */
static inline size_t csv_delimiter_place(char delimiter)
{
    size_t place = strcspn(CSV_DELIMITERS, (char[]){delimiter, '\0'});
    return MIN(place, CSV_DELIMITER_COUNT - 1);
}

struct csv_marks {
    char delimiter;
    char comment; /* 0 for none */
};

/* Where a reader is, between two bytes. */
enum csv_state {
    CSV_VALUE_START, /* also the start of a record */
    CSV_BARE,
    CSV_QUOTED,
    CSV_AFTER_QUOTE, /* which closed the value, unless another follows */
    CSV_COMMENT,
    CSV_STATE_COUNT,
};

static inline bool csv_states_agree(const uint8_t states[CSV_STATE_COUNT])
{
    return memcmp(states, states + 1, CSV_STATE_COUNT - 1) == 0;
}

/* How far an unfinished record has been scanned. Zero is its start. */
struct csv_cursor {
    size_t scanned;
    enum csv_state state;
};

/* Like lines_split(), but a record ends at an LF or CR outside quotes. Most empty ones are left
 * out. */
ISA_DECLARE(size_t, csv_split,
            (struct csv_marks marks, struct csv_cursor *cursor, struct str *text,
             struct str *records, size_t limit));

/* Moves each of these states to the end of the text. */
ISA_DECLARE(void, csv_advance,
            (struct csv_marks marks, struct str text, uint8_t states[CSV_STATE_COUNT]));

/* Whether a record has nothing but delimiters, spaces and a comment. */
bool csv_is_blank(struct csv_marks marks, struct str record);

/* Sets the first `limit` cells, quotes and all. Returns how many the record has. */
size_t csv_cells(struct csv_marks marks, struct str record, struct str *cells, size_t limit);

/* What a cell says. */
struct csv_cell {
    struct str text; /* without its quotes, or the spaces round it */
    bool quoted;
    const char *problem; /* if it is malformed */
};

struct csv_cell csv_unquote(struct arena *arena, struct str cell);
