#include "dataplane/format/binary_encode.h"

#include <math.h>
#include <netinet/ether.h>

#include "dataplane/base/ip.h"
#include "dataplane/format/binary.h"

#define DOES_NOT_FIT "does not fit its place in the layout"

/* Into zeros, and without disturbing what follows. */
static void put_raw(const PackedField *field, char *base, uint64_t raw)
{
    raw |= load_u64(base + field->offset);
    memcpy(base + field->offset, &raw, sizeof raw);
}

static void put_unsigned(const PackedField *field, char *base, uint64_t value)
{
    put_raw(field, base, packed_raw_of(field, value));
}

static bool put_number(const PackedField *field, char *base, const struct vec *column, size_t row)
{
    bool is_int = column->type->kind == KIND__INT;
    double number = is_int ? (double)column->ints[row] : column->floats[row];
    if (field->packing == PACKING__PACKED_FLOAT) {
        float narrow = (float)number;
        put_unsigned(field, base,
                     field->size == sizeof narrow ? load_u32(&narrow) : load_u64(&number));
        return field->size == sizeof number || !isinf(narrow) || isinf(number);
    }
    int64_t value = column->ints[row];
    if (is_int && __builtin_mul_overflow(value, field->scale, &value))
        return false;
    if (!is_int) {
        double scaled = rint(number * (double)field->scale);
        if (!(fabs(scaled) < 0x1p63) || (field->scale == 1 && scaled != number))
            return false;
        value = (int64_t)scaled;
    }
    put_unsigned(field, base, (uint64_t)value);
    return packed_holds(field, value);
}

static bool put_address(const PackedField *field, char *out, struct str value)
{
    char text[IP_TEXT_MAX] = {0};
    if (value.len >= sizeof text)
        return false;
    memcpy(text, value.ptr, value.len);
    if (field->packing == PACKING__PACKED_MAC)
        return ether_aton_r(text, (struct ether_addr *)out);
    struct ip_addr ip;
    if (!ip_parse(text, &ip) || (field->size < sizeof ip && !ip_is_v4(ip)))
        return false;
    memcpy(out, ip.bytes + sizeof ip - field->size, field->size);
    return true;
}

static bool put_value(const PackedField *field, char *base, const struct vec *column, size_t row)
{
    char *out = base + field->offset;
    switch (field->packing) {
    case PACKING__PACKED_BOOL:
        *out = (char)column->bools[row];
        return true;
    case PACKING__PACKED_TEXT:
    case PACKING__PACKED_BYTES:
        if (column->strs[row].len > field->size)
            return false;
        memset(out, (int)field->pad, field->size);
        memcpy(out, column->strs[row].ptr, column->strs[row].len);
        return true;
    case PACKING__PACKED_IP:
    case PACKING__PACKED_MAC:
        return put_address(field, out, column->strs[row]);
    default:
        return put_number(field, base, column, row);
    }
}

static bool put_fields(const PackedStruct *part, char *base, const struct batch *batch, size_t row,
                       struct faults *faults)
{
    for (size_t i = 0; i < part->n_fields; i++) {
        const PackedField *field = part->fields[i];
        if (field->is_constant) {
            put_raw(field, base, field->constant);
            continue;
        }
        bool missing = field->column < 0 || vec_is_null(&batch->columns[field->column], row);
        if (UNLIKELY(missing || !put_value(field, base, &batch->columns[field->column], row))) {
            faults_add(faults, row, REASON__SCHEMA_MISMATCH, "field '%s' %s", field->name,
                       missing ? "has no value, and packed records have no null" : DOES_NOT_FIT);
            return false;
        }
    }
    return true;
}

void binary_encode_rows(const BinaryLayout *layout, const struct batch *batch, struct buffer *out,
                        size_t *lengths, struct faults *faults)
{
    struct binary_walker walker = {.layout = layout};
    const size_t prefix = layout->length ? layout->length->size : 0;
    const size_t before = layout->header->size + prefix;
    size_t most = layout->common->size;
    for (size_t i = 0; i < layout->n_variants; i++)
        most = MAX(most, layout->variants[i]->size);

    for (size_t row = 0; row < batch->count; row++) {
        char *message = memset(buffer_reserve(out, before + most + 1), 0, before + most);
        char *record = message + before;
        size_t size = layout->common->size;
        if (!put_fields(layout->header, message, batch, row, faults) ||
            !put_fields(layout->common, record, batch, row, faults))
            continue;
        if (layout->selector) {
            uint32_t variant = binary_variant_of(&walker, record);
            if (variant == NO_VARIANT)
                faults_add(faults, row, REASON__SCHEMA_MISMATCH,
                           "field '%s' names no variant of the layout", layout->selector->name);
            if (variant == NO_VARIANT ||
                !put_fields(layout->variants[variant], record, batch, row, faults))
                continue;
            size = layout->variants[variant]->size;
        }
        if (prefix)
            put_unsigned(layout->length, record - prefix,
                         size + (layout->length_includes_prefix ? prefix : 0));
        record[size] = '\n';
        lengths[row] = before + size;
        buffer_commit(out, record + size + 1);
    }
}
