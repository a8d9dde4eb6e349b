/* The Internet checksum. Sums are of words as they lie in memory, so no byte is ever swapped. */
#pragma once

#include "dataplane/base/ip.h"
#include "dataplane/base/simd.h"

/* A sum of padded bytes, of which there are at most an IP packet's. */
static ALWAYS_INLINE uint64_t checksum_of(const void *from, size_t length)
{
    typedef uint32_t lanes __attribute__((vector_size(BLOCK_BYTES)));
    typedef uint64_t pair __attribute__((vector_size(16)));
    /* Sliding over this table gives the mask that keeps the start of a block. */
    static const signed char keep[128] = {[0 ... 63] = -1};

    const char *bytes = from;
    const char *end = bytes + length;
    union {
        lanes all;
        pair parts[BLOCK_BYTES / 16];
    } sums = {0};
    for (; bytes + BLOCK_BYTES < end; bytes += BLOCK_BYTES) {
        lanes words = (lanes)block_load(bytes);
        sums.all += (words & 0xffff) + (words >> 16);
    }
    lanes words = (lanes)(block_load(bytes) & block_load(keep + 64 - (end - bytes)));
    sums.all += (words & 0xffff) + (words >> 16);

    /* No lane is near overflowing, so two of them can be added as one. */
    pair sum = sums.parts[0];
    for (size_t i = 1; i < LENGTH_OF(sums.parts); i++)
        sum += sums.parts[i];
    return sum[0] + sum[1];
}

static inline uint64_t checksum_of_pseudo_header(struct ip_addr source, struct ip_addr destination,
                                                 uint8_t protocol, size_t length)
{
    /* The prefix of a mapped address is one word of ones, which counts as zero. */
    uint64_t sum = (uint64_t)htons(protocol) + htons((uint16_t)length);
    for (size_t i = 0; i < 4; i++)
        sum += (uint64_t)source.words[i] + destination.words[i];
    return sum;
}

static inline uint16_t checksum_fold(uint64_t sum)
{
    uint32_t half = (uint32_t)((sum + (sum << 32 | sum >> 32)) >> 32);
    return (uint16_t)((half + (half << 16 | half >> 16)) >> 16);
}

/* What a header holds, given the sum of everything else. */
static inline uint16_t checksum_finish(uint64_t sum)
{
    return (uint16_t)~checksum_fold(sum);
}

/* For a sum that includes the header's checksum. */
static inline bool checksum_holds(uint64_t sum)
{
    return checksum_fold(sum) == 0xffff;
}
