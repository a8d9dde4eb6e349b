#include "dataplane/state/keys.h"

#include "dataplane/data/codec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static ALWAYS_INLINE key_header header_of(const uint64_t *words, size_t count, uint64_t seed)
{
    uint64_t hash = XXH3_64bits_withSeed(words, count * 8, seed);
    return (uint64_t)count << KEY_HASH_BITS | hash >> (64 - KEY_HASH_BITS);
}

/* The commonest key, and the same bytes as the general case gives. */
static void encode_numbers(const struct vec *field, size_t count, uint64_t seed,
                           struct buffer *storage, struct key *keys)
{
    uint64_t *words = (uint64_t *)buffer_reserve(storage, count * 16);
    const struct vec numbers = *field; /* which no store below can change */
    for (size_t row = 0; row < count; row++, words += 2) {
        uint64_t bits = (uint64_t)codec_number_bits(&numbers, row, CODEC_KEY);
        words[0] = bits << 8 | 1;
        words[1] = bits >> 56;
        keys[row] = (struct key){header_of(words, 2, seed), words};
    }
}

void keys_encode(const struct vec *fields, size_t field_count, uint64_t seed,
                 struct buffer *storage, struct key *keys, struct faults *faults)
{
    size_t count = faults->row_count;
    storage->len = 0;
    if (field_count == 1 && type_is_number(fields->type) && !fields->nulls) {
        encode_numbers(fields, count, seed, storage, keys);
        return;
    }

    /* The storage may move as it grows, so at first the headers hold only the lengths. */
    for (size_t row = 0; row < count; row++) {
        size_t start = storage->len;
        for (size_t i = 0; i < field_count; i++)
            codec_put_as(storage, &fields[i], row, CODEC_KEY);
        memset(buffer_reserve(storage, 8), 0, 8);
        storage->len = align_up(storage->len, 8);
        keys[row].header = (storage->len - start) / 8;
        if (UNLIKELY(keys[row].header > MAX_KEY_WORDS)) {
            faults_add(faults, row, REASON__TOO_LARGE, "the key is larger than 128 MiB");
            storage->len = start;
            keys[row].header = 0;
        }
    }
    const uint64_t *words = (const uint64_t *)storage->data;
    for (size_t row = 0; row < count; row++) {
        size_t word_count = keys[row].header;
        keys[row] = (struct key){header_of(words, word_count, seed), words};
        words += word_count;
    }
}
