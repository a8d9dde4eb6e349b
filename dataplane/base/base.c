#include "dataplane/base/base.h"

#include <stdio.h>
#include <unistd.h>

void assert_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "millrace: internal error at %s:%d: %s\n", file, line, condition);
    abort();
}

static void *or_exit(void *memory, size_t size)
{
    if (memory)
        return memory;
    fprintf(stderr, "millrace: out of memory, asking for %zu bytes\n", size);
    _exit(1);
}

void *must_alloc(size_t size)
{
    return or_exit(malloc(MAX(size, 1)), size);
}

void *must_zalloc(size_t size)
{
    return or_exit(calloc(1, MAX(size, 1)), size);
}

void *must_zalloc_aligned(size_t size)
{
    size = align_up(MAX(size, 1), 64);
    return memset(or_exit(aligned_alloc(64, size), size), 0, size);
}

void *must_realloc(void *memory, size_t size)
{
    return or_exit(realloc(memory, MAX(size, 1)), size);
}
