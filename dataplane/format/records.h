/* The records of a file, or of one range of it: its lines, or its JSON rows. */
#pragma once

#include "dataplane/format/documents.h"
#include "dataplane/storage/reader.h"

#define RANGE_TO_END UINT64_MAX

enum records_result {
    RECORDS_SOME,  /* perhaps none: blank lines are not JSON rows */
    RECORDS_PIECE, /* one piece of a record that is too large to hold; more follow */
    RECORDS_LAST_PIECE,
    RECORDS_WAIT, /* for `reader.fd` */
    RECORDS_END,
    RECORDS_FAILED,
};

/* Zero is closed. One of these can be opened many times, and keeps its buffer. */
struct records {
    struct reader reader;
    bool json;
    uint64_t stop_offset; /* if the user sets it, a pipe ends when it is empty or gets this far */
    uint64_t range_end;

    struct buffer text;
    uint64_t text_offset; /* where `text` begins, in the decompressed file */
    size_t used;
    size_t searched; /* bytes after `used` that are known to hold no newline */
    enum json_layout layout;
    struct documents documents;
    bool seeking_start; /* inside a line that belongs to the range before */
    bool oversized;
    bool ended;
};

/*
 * A record belongs to the range that holds its first byte. Only a file for which
 * records_can_split() is true may be read in ranges.
 */
bool records_open(struct records *records, const InputFile *file, bool json, uint64_t begin,
                  uint64_t end, struct error *error);
void records_close(struct records *records);
void records_free(struct records *records);

bool records_can_split(const InputFile *file, bool json);

/* The records are as lines_split() gives them, and last until the next call. */
enum records_result records_next(struct records *records, struct str *found, size_t limit,
                                 size_t *count, struct error *error);

static inline uint64_t records_offset_of(const struct records *records, struct str record)
{
    return records->text_offset + (uint64_t)(record.ptr - records->text.data);
}
