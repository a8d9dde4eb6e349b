/* Making the files to publish out of the pieces that workers wrote. */
#pragma once

#include "dataplane/base/arena.h"
#include "dataplane/base/error.h"
#include "include/plan.pb-c.h"
#include "include/report.pb-c.h"

/*
 * Gathers small pieces into files of 100 MB or more, and leaves each large one a file of its own.
 * Sets each piece's `shard` to its file, and returns how many files there are.
 */
uint32_t pieces_allot(const FileSink *sink, PreparedFile **pieces, size_t count);

/*
 * Joins pieces, perhaps none, into one temporary file that a rename can publish, and returns its
 * path. `serial` is a number that no other call for this sink has. NULL after an error.
 */
const char *pieces_join(struct arena *arena, const FileSink *sink, PreparedFile *const *pieces,
                        size_t count, uint64_t serial, struct error *error);
