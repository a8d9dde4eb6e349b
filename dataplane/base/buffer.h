/* Growable, padded bytes. */
#pragma once

#include "dataplane/base/str.h"

/* Zero is an empty buffer. */
struct buffer {
    char *data;
    size_t len;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Returns the end, with room for `more` bytes and PADDING. Add what you write to `len`. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (UNLIKELY(more >= buffer->capacity - buffer->len))
        buffer_grow(buffer, more);
    return buffer->data + buffer->len;
}

/* Makes `end`, reached by writing at buffer_reserve(), the new end. */
static inline void buffer_commit(struct buffer *buffer, const char *end)
{
    buffer->len = (size_t)(end - buffer->data);
}

static inline void buffer_append(struct buffer *buffer, struct str bytes)
{
    char *end = buffer_reserve(buffer, bytes.len);
    if (bytes.len)
        memcpy(end, bytes.ptr, bytes.len);
    buffer->len += bytes.len;
}

static inline void buffer_put(struct buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->len++;
}

static inline struct str buffer_view(const struct buffer *buffer)
{
    return buffer->len ? (struct str){buffer->data, buffer->len} : STR_EMPTY;
}

PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_append_base64(struct buffer *buffer, struct str bytes);

/* Removes the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);
void buffer_free(struct buffer *buffer);
