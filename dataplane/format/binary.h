/* Walking through packed binary messages, as a BinaryLayout describes them. All bytes are padded.
 */
#pragma once

#include "dataplane/base/simd.h"
#include "dataplane/base/str.h"
#include "include/format.pb-c.h"

#define NO_VARIANT UINT32_MAX

/* A field of up to 8 bytes as it lies in memory, for comparing with a tag or a constant. */
static ALWAYS_INLINE uint64_t packed_raw(const PackedField *field, const char *base)
{
    return load_u64(base + field->offset) & UINT64_MAX >> (64 - 8 * field->size);
}

/* The field in the high bytes of a word. Shifting it down gives its value, signed or not. */
static ALWAYS_INLINE uint64_t packed_high(const char *p, unsigned spare_bits, bool little_endian)
{
    return little_endian ? load_u64(p) << spare_bits : __builtin_bswap64(load_u64(p));
}

static ALWAYS_INLINE uint64_t packed_unsigned(const PackedField *field, const char *base)
{
    unsigned spare_bits = 64 - 8 * field->size;
    return packed_high(base + field->offset, spare_bits, field->little_endian) >> spare_bits;
}

/* What packed_raw() gives for a field that holds this integer. */
static inline uint64_t packed_raw_of(const PackedField *field, uint64_t value)
{
    unsigned spare_bits = 64 - 8 * field->size;
    return field->little_endian ? value << spare_bits >> spare_bits
                                : __builtin_bswap64(value << spare_bits);
}

static inline bool packed_holds(const PackedField *field, int64_t value)
{
    unsigned spare_bits = 64 - 8 * field->size;
    uint64_t high = (uint64_t)value << spare_bits;
    return field->packing == PACKING__PACKED_SIGNED
               ? (int64_t)high >> spare_bits == value
               : value >= 0 && high >> spare_bits == (uint64_t)value;
}

/* Set `layout`. */
struct binary_walker {
    const BinaryLayout *layout;
    uint8_t guesses[256]; /* the variant last found for each hash of a tag */
};

uint32_t binary_search_variants(struct binary_walker *walker, uint64_t tag, uint8_t *guess);

static ALWAYS_INLINE uint32_t binary_variant_of(struct binary_walker *walker, const char *record)
{
    uint64_t tag = packed_raw(walker->layout->selector, record);
    uint8_t *guess = &walker->guesses[tag * 0x0101010101010101 >> 56];
    return LIKELY(walker->layout->variants[*guess]->tag == tag)
               ? *guess
               : binary_search_variants(walker, tag, guess);
}

enum binary_step {
    BINARY_RECORD,
    BINARY_OTHER,      /* a whole record, of a variant that the layout does not have */
    BINARY_UNDERSIZED, /* a whole record, but its length leaves no room for its fields */
    BINARY_CUT_OFF,    /* nothing was taken, by this and the next */
    BINARY_LOST,       /* the size of the record cannot be known */
};

struct binary_record {
    const char *bytes; /* after any length */
    uint32_t variant;
};

/* Takes one record off the front of `*rest`. */
static ALWAYS_INLINE enum binary_step binary_step(struct binary_walker *walker, struct str *rest,
                                                  struct binary_record *record)
{
    const BinaryLayout *layout = walker->layout;
    size_t prefix = 0, size = layout->common->size;
    if (layout->length) {
        prefix = layout->length->size;
        if (UNLIKELY(rest->len < prefix))
            return BINARY_CUT_OFF;
        size = packed_unsigned(layout->length, rest->ptr);
        if (layout->length_includes_prefix && __builtin_sub_overflow(size, prefix, &size))
            return BINARY_LOST;
    }
    if (UNLIKELY(size > rest->len - prefix))
        return BINARY_CUT_OFF;

    enum binary_step step = size < layout->common->size ? BINARY_UNDERSIZED : BINARY_RECORD;
    *record = (struct binary_record){rest->ptr + prefix, 0};
    if (layout->selector && step == BINARY_RECORD) {
        record->variant = binary_variant_of(walker, record->bytes);
        if (record->variant == NO_VARIANT && !prefix)
            return BINARY_LOST;
        if (record->variant == NO_VARIANT)
            step = BINARY_OTHER;
        else if (!prefix && (size = layout->variants[record->variant]->size) > rest->len)
            return BINARY_CUT_OFF;
        else if (size < layout->variants[record->variant]->size)
            step = BINARY_UNDERSIZED;
    }
    *rest = (struct str){rest->ptr + prefix + size, rest->len - prefix - size};
    return step;
}

/* How many records follow the header, in a layout that counts them. */
static ALWAYS_INLINE uint64_t binary_count(const BinaryLayout *layout, const char *header)
{
    uint64_t count = packed_unsigned(layout->count, header);
    return count == layout->empty_count ? 0 : count;
}

/* Whether the messages of a stream of bytes can be told apart. Otherwise all of it is one. */
static inline bool binary_shows_size(const BinaryLayout *layout)
{
    return layout->count || !layout->header->size;
}

/* Like lines_split(), for such messages. With no header, each is one record. */
size_t binary_split(struct binary_walker *walker, struct str *text, struct str *messages,
                    size_t limit);
