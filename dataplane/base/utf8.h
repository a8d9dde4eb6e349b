/* Validating UTF-8 a block at a time. */
#pragma once

#include "dataplane/base/simd.h"

/*
 * The bytes of the block at `p` that show it not to be UTF-8, given that a character starts there.
 * A sequence may run on past the block.
 */
static ALWAYS_INLINE uint64_t utf8_block_errors(const char *p)
{
    /* As signed bytes, continuations are below -64, and leads from there to -1. */
    block bytes = block_load(p), next = block_load(p + 1);
    uint64_t high = block_non_ascii(bytes);
    uint64_t continuations = BLOCK_LESS(bytes, block_of((char)0xc0));
    uint64_t leads_of_3 = high & ~BLOCK_LESS(bytes, block_of((char)0xe0));
    uint64_t leads_of_4 = high & ~BLOCK_LESS(bytes, block_of((char)0xf0));
    uint64_t expected = (high & ~continuations) << 1 | leads_of_3 << 2 | leads_of_4 << 3;

    /* Overlong forms, surrogates and what lies past U+10FFFF. */
    block below_a0 = block_of((char)0xa0) > next, below_90 = block_of((char)0x90) > next;
    block forbidden =
        ((bytes | 1) == block_of((char)0xc1)) | ((bytes == block_of((char)0xe0)) & below_a0) |
        ((bytes == block_of((char)0xed)) & ~below_a0) |
        ((bytes == block_of((char)0xf0)) & below_90) |
        ((bytes == block_of((char)0xf4)) & ~below_90) | ((bytes > block_of((char)0xf4)) & bytes);
    return ((expected ^ continuations) | block_non_ascii(forbidden)) & mask_below(BLOCK_BYTES);
}

/* In a block with no errors, where its last character starts. The next block may start there. */
static ALWAYS_INLINE unsigned utf8_block_advance(const char *p)
{
    uint64_t starts = ~BLOCK_LESS(block_load(p), block_of((char)0xc0)) & mask_below(BLOCK_BYTES);
    return 63 - (unsigned)__builtin_clzll(starts);
}
