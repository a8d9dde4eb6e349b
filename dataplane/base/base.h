/* What every file uses: attributes, assertions, small arithmetic and allocation. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, noinline))
#define CACHE_ALIGNED __attribute__((aligned(64)))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Always on, so keep it out of per-row loops. No input may be able to trip it. */
#define ASSERT(condition)                                                                          \
    (LIKELY(condition) ? (void)0 : assert_failed(__FILE__, __LINE__, #condition))
#define UNREACHABLE() assert_failed(__FILE__, __LINE__, "unreachable")

/*
 * Vector kernels read and write whole blocks. So that they need no loop for the tail, this many
 * bytes are accessible past the end of every arena allocation, buffer and string in a batch.
 */
#define PADDING 64

_Noreturn void assert_failed(const char *file, int line, const char *condition);

/* These end the process when memory runs out, so no caller checks. Release with free(). */
__attribute__((returns_nonnull, malloc)) void *must_alloc(size_t size);
__attribute__((returns_nonnull, malloc)) void *must_zalloc(size_t size);
__attribute__((returns_nonnull, malloc)) void *
must_zalloc_aligned(size_t size); /* to a cache line */
__attribute__((returns_nonnull)) void *must_realloc(void *memory, size_t size);

/* `alignment` is a power of two. */
static inline size_t align_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) & ~(alignment - 1);
}

/* The remainder that is never negative, for a positive divisor. */
static inline int64_t floor_mod(int64_t value, int64_t divisor)
{
    int64_t remainder = value % divisor;
    return remainder < 0 ? remainder + divisor : remainder;
}

/* The quotient that goes with it. */
static inline int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline uint64_t load_u64(const void *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline uint32_t load_u32(const void *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}
