#include "dataplane/format/binary_decode.h"

#include <inttypes.h>

#include "dataplane/base/ip.h"
#include "dataplane/base/number.h"

static ALWAYS_INLINE struct str text_of(const PackedField *field, const char *base)
{
    struct str text = {base + field->offset, field->size};
    if (!field->pad)
        return (struct str){text.ptr, strnlen(text.ptr, text.len)};
    /* Spaces and NULs differ in one bit, and both count as padding. */
    text.len = 0;
    for (size_t at = 0; at < field->size; at += BLOCK_BYTES) {
        uint64_t used = ~block_match(block_load(text.ptr + at) | ' ', ' ') &
                        mask_below(MIN(field->size - at, BLOCK_BYTES));
        text.len = used ? at + 64 - (size_t)__builtin_clzll(used) : text.len;
    }
    return text;
}

static ALWAYS_INLINE bool is_sound(const PackedField *field, const char *base)
{
    if (field->is_constant)
        return packed_raw(field, base) == field->constant;
    if (field->packing == PACKING__PACKED_UNSIGNED)
        return packed_unsigned(field, base) <= INT64_MAX;
    uint64_t non_ascii = 0;
    for (size_t at = 0; at < field->size; at += BLOCK_BYTES)
        non_ascii |=
            block_non_ascii(block_load(base + field->offset + at)) & mask_below(field->size - at);
    if (LIKELY(!non_ascii))
        return true;
    struct str text = text_of(field, base);
    return utf8_valid_prefix(text) == text.len;
}

static ALWAYS_INLINE const PackedField *first_unsound(const PackedStruct *part, const char *base)
{
    for (size_t i = 0; i < part->n_checked; i++)
        if (UNLIKELY(!is_sound(part->checked[i], base)))
            return part->checked[i];
    return NULL;
}

static const char *shown(struct arena *arena, const PackedField *field, const char *base)
{
    if (field->packing != PACKING__PACKED_TEXT)
        return arena_printf(arena, "%" PRIu64, packed_unsigned(field, base));
    const char *text = "";
    for (const char *c = base + field->offset; c < base + field->offset + field->size; c++)
        text =
            arena_printf(arena, *c >= ' ' && *c <= '~' ? "%s%c" : "%s\\x%02x", text, (uint8_t)*c);
    return arena_printf(arena, "'%s'", text);
}

static COLD bool fail_field(const PackedField *field, const char *base, struct faults *faults,
                            size_t message)
{
    char expected[PADDING] = {0};
    memcpy(expected, &field->constant, sizeof field->constant);
    PackedField alone = *field;
    alone.offset = 0;
    if (field->is_constant)
        faults_add(faults, message, REASON__SCHEMA_MISMATCH, "field '%s' should be %s, but is %s",
                   field->name, shown(faults->arena, &alone, expected),
                   shown(faults->arena, field, base));
    else if (field->packing == PACKING__PACKED_TEXT)
        faults_add(faults, message, REASON__UNPARSABLE, "field '%s' is not valid UTF-8",
                   field->name);
    else
        faults_add(
            faults, message, REASON__SCHEMA_MISMATCH,
            "field '%s' is %s, which is past the largest integer. Read it as i64, or as bytes.",
            field->name, shown(faults->arena, field, base));
    return false;
}

static COLD bool fail_record(const BinaryLayout *layout, enum binary_step step, const char *bytes,
                             uint32_t index, struct faults *faults, size_t message)
{
    if (step == BINARY_CUT_OFF)
        faults_add(faults, message, REASON__TRUNCATED, "the message ends before record %u does",
                   index);
    else if (step == BINARY_OTHER || !layout->length)
        faults_add(faults, message, REASON__SCHEMA_MISMATCH,
                   "in record %u, '%s' is %s, and the layout has no such variant", index,
                   layout->selector->name, shown(faults->arena, layout->selector, bytes));
    else
        faults_add(faults, message, REASON__CORRUPT,
                   "the length of record %u is too small for its fields", index);
    return false;
}

/*
 * Adds the rows in `rest`, and sets `*index` to the number of records. Once the batch is full it
 * notes where to resume and, unless the message is `known_sound`, goes on only to check.
 */
static ALWAYS_INLINE bool add_rows(struct binary_decoder *d, const char *header, struct str rest,
                                   uint32_t *index, bool known_sound, struct faults *faults)
{
    const BinaryLayout *layout = d->walker.layout;
    const uint32_t message = d->next_message;
    for (; rest.len; ++*index) {
        struct str before = rest;
        struct binary_record record = {rest.ptr, 0};
        enum binary_step step = binary_step(&d->walker, &rest, &record);
        if (step == BINARY_OTHER && layout->skips_other_variants)
            continue;
        if (UNLIKELY(step != BINARY_RECORD))
            return fail_record(layout, step, record.bytes, *index, faults, message);
        const PackedField *unsound = first_unsound(layout->common, record.bytes);
        if (layout->selector && !unsound)
            unsound = first_unsound(layout->variants[record.variant], record.bytes);
        if (UNLIKELY(unsound))
            return fail_field(unsound, record.bytes, faults, message);

        uint32_t row = d->count;
        if (LIKELY(row < BATCH_ROWS)) {
            d->headers[row] = header;
            d->records[row] = record.bytes;
            d->messages[row] = message;
            d->indexes[row] = *index;
            d->variants[row] = record.variant;
            d->count = row + 1;
        } else if (!d->rest.len) {
            d->rest = before;
            d->next_index = *index;
            if (known_sound)
                break;
        }
    }
    return true;
}

static ALWAYS_INLINE bool add_message(struct binary_decoder *d, struct str bytes,
                                      struct faults *faults)
{
    const BinaryLayout *layout = d->walker.layout;
    const size_t header_size = layout->header->size;
    if (UNLIKELY(bytes.len < MAX(header_size, 1))) {
        faults_add(faults, d->next_message, REASON__TRUNCATED, "the message has only %zu bytes",
                   bytes.len);
        return false;
    }
    const PackedField *unsound = first_unsound(layout->header, bytes.ptr);
    if (UNLIKELY(unsound))
        return fail_field(unsound, bytes.ptr, faults, d->next_message);
    uint32_t count = 0;
    struct str rest = {bytes.ptr + header_size, bytes.len - header_size};
    if (!add_rows(d, bytes.ptr, rest, &count, false, faults))
        return false;
    uint64_t promised = layout->count ? binary_count(layout, bytes.ptr) : count;
    if (UNLIKELY(promised != count))
        faults_add(faults, d->next_message, promised > count ? REASON__TRUNCATED : REASON__CORRUPT,
                   "'%s' is %" PRIu64 ", but the message has %u record%s", layout->count->name,
                   promised, count, count == 1 ? "" : "s");
    return promised == count;
}

static NOINLINE void resume_message(struct binary_decoder *d, const char *header,
                                    struct faults *faults)
{
    struct str rest = d->rest;
    uint32_t index = d->next_index;
    d->rest.len = 0;
    add_rows(d, header, rest, &index, true, faults);
    d->next_message += !d->rest.len;
}

bool binary_find_rows(struct binary_decoder *d, const struct str *messages,
                      const struct faults *known, struct faults *faults)
{
    d->count = d->messages_used = d->messages_empty = 0;
    if (d->rest.len)
        resume_message(d, messages[d->next_message].ptr, faults);
    while (d->next_message < faults->row_count && d->count < BATCH_ROWS) {
        uint32_t message = d->next_message, before = d->count;
        if (UNLIKELY(faults_has(known, message))) {
            faults_add(faults, message, known->rows[message].reason, "%s",
                       known->rows[message].message);
        } else if (LIKELY(add_message(d, messages[message], faults))) {
            d->messages_used += d->count > before;
            d->messages_empty += d->count == before;
        } else {
            d->count = before;
            d->rest.len = 0;
        }
        d->next_message += !d->rest.len;
    }
    if (d->next_message < faults->row_count)
        return true;
    d->next_message = 0;
    return false;
}

static struct str address_of(struct arena *arena, const PackedField *field, const uint8_t *bytes)
{
    char *text = arena_alloc(arena, field->size == 4 ? 16 : IP_TEXT_MAX), *end = text;
    if (field->size == sizeof(struct ip_addr))
        return str_of(
            ip_format(text, *(struct ip_addr *)memcpy(&(struct ip_addr){0}, bytes, field->size)));
    for (size_t i = 0; i < field->size; i++) {
        if (field->packing == PACKING__PACKED_IP) {
            end = int_format(end, bytes[i]);
            *end++ = '.';
        } else {
            *end++ = "0123456789abcdef"[bytes[i] >> 4];
            *end++ = "0123456789abcdef"[bytes[i] & 15];
            *end++ = ':';
        }
    }
    return str_between(text, end - 1);
}

static ALWAYS_INLINE double float_of(uint64_t bits, size_t size)
{
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    return size == sizeof narrow ? narrow.value : wide.value;
}

/* Of the chosen `rows`, or of the first `count` if that is NULL. */
static ALWAYS_INLINE void unpack_field(struct arena *arena, const PackedField *shared,
                                       const char *const *bases, const uint32_t *rows, size_t count,
                                       struct vec *column)
{
    /* Copies, which the stores below cannot be suspected of changing. */
    const PackedField field = *shared;
    const struct vec out = *column;
    const unsigned spare_bits = 64 - 8 * field.size;
    const double scale = (double)field.scale;
#define EACH_ROW(statement)                                                                        \
    for (size_t i = 0; i < count; i++) {                                                           \
        size_t row = rows ? rows[i] : i;                                                           \
        const char *base = bases[row];                                                             \
        statement;                                                                                 \
    }
#define SIGNED                                                                                     \
    ((int64_t)packed_high(base + field.offset, spare_bits, field.little_endian) >> spare_bits)
    switch (field.packing) {
    case PACKING__PACKED_UNSIGNED:
        if (field.scale > 1)
            EACH_ROW(out.floats[row] = (double)packed_unsigned(&field, base) / scale)
        else
            EACH_ROW(out.ints[row] = (int64_t)packed_unsigned(&field, base))
        break;
    case PACKING__PACKED_SIGNED:
        if (field.scale > 1)
            EACH_ROW(out.floats[row] = (double)SIGNED / scale)
        else
            EACH_ROW(out.ints[row] = SIGNED)
        break;
    case PACKING__PACKED_FLOAT:
        EACH_ROW(out.floats[row] = float_of(packed_unsigned(&field, base), field.size))
        break;
    case PACKING__PACKED_BOOL:
        EACH_ROW(out.bools[row] = base[field.offset] != 0)
        break;
    case PACKING__PACKED_TEXT:
        EACH_ROW(out.strs[row] = text_of(&field, base))
        break;
    case PACKING__PACKED_BYTES:
        EACH_ROW(out.strs[row] = ((struct str){base + field.offset, field.size}))
        break;
    default:
        EACH_ROW(out.strs[row] = address_of(arena, &field, (const uint8_t *)base + field.offset))
    }
#undef SIGNED
#undef EACH_ROW
}

static void unpack_for_all(const struct binary_decoder *d, struct arena *arena,
                           const protobuf_c_boolean *live, const PackedStruct *part,
                           const char *const *bases, size_t count, struct vec *columns)
{
    for (size_t i = 0; i < part->n_fields; i++) {
        int32_t column = part->fields[i]->column;
        if (!live[column])
            continue;
        columns[column] = vec_new(arena, d->schema->fields[column]->type, count);
        unpack_field(arena, part->fields[i], bases, NULL, count, &columns[column]);
    }
}

/* A variant's columns start as null, and each variant then fills in its own rows. */
static void unpack_variant(const struct binary_decoder *d, struct arena *arena,
                           const protobuf_c_boolean *live, uint32_t variant, size_t first,
                           size_t count, struct vec *columns)
{
    const PackedStruct *part = d->walker.layout->variants[variant];
    uint32_t rows[BATCH_ROWS + 1];
    size_t own = 0;
    for (uint32_t row = 0; row < count; row++) {
        rows[own] = row;
        own += d->variants[first + row] == variant;
    }
    for (size_t i = 0; i < part->n_fields; i++) {
        int32_t column = part->fields[i]->column;
        if (!live[column])
            continue;
        if (!columns[column].type)
            columns[column] = vec_new_null(arena, d->schema->fields[column]->type, count);
        vec_clear_nulls(&columns[column], rows, own);
        unpack_field(arena, part->fields[i], d->records + first, rows, own, &columns[column]);
    }
}

void binary_unpack(const struct binary_decoder *d, struct arena *arena,
                   const protobuf_c_boolean *live, size_t first, size_t count, struct vec *columns)
{
    const BinaryLayout *layout = d->walker.layout;
    memset(columns, 0, d->schema->n_fields * sizeof *columns);
    unpack_for_all(d, arena, live, layout->header, d->headers + first, count, columns);
    unpack_for_all(d, arena, live, layout->common, d->records + first, count, columns);
    for (uint32_t variant = 0; variant < layout->n_variants; variant++)
        unpack_variant(d, arena, live, variant, first, count, columns);
    if (layout->index_column >= 0 && live[layout->index_column]) {
        struct vec *indexes = &columns[layout->index_column];
        *indexes = vec_new(arena, d->schema->fields[layout->index_column]->type, count);
        for (size_t row = 0; row < count; row++)
            indexes->ints[row] = d->indexes[first + row];
    }
}
