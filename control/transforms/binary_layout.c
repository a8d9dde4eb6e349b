#include "control/transforms/binary_layout.h"

#include "dataplane/format/binary.h"
#include "include/bounds.h"

#define MAX_DECIMALS 18

#define TYPE_NAMES                                                                                 \
    "u8", "u16", "u24", "u32", "u40", "u48", "u56", "u64", "i8", "i16", "i24", "i32", "i40",       \
        "i48", "i56", "i64", "f32", "f64", "bool", "text", "bytes", "ipv4", "ipv6", "mac"
#define INTEGER_TYPES 16

/* For the names after the integers. A size of 0 is the user's to give. */
static const struct {
    Packing packing;
    uint32_t size;
} other_types[] = {
    {PACKING__PACKED_FLOAT, 4}, {PACKING__PACKED_FLOAT, 8}, {PACKING__PACKED_BOOL, 1},
    {PACKING__PACKED_TEXT, 0},  {PACKING__PACKED_BYTES, 0}, {PACKING__PACKED_IP, 4},
    {PACKING__PACKED_IP, 16},   {PACKING__PACKED_MAC, 6},
};

struct draft_layout {
    struct config config;
    BinaryLayout *layout;
    bool little_endian;
    Type *row;
    size_t shared_count; /* of the row's fields: those that no variant may have again */
};

static bool is_integer(const PackedField *field)
{
    return field->packing <= PACKING__PACKED_SIGNED;
}

static Kind kind_of(const PackedField *field)
{
    switch (field->packing) {
    case PACKING__PACKED_UNSIGNED:
    case PACKING__PACKED_SIGNED:
        return field->scale > 1 ? KIND__FLOAT : KIND__INT;
    case PACKING__PACKED_FLOAT:
        return KIND__FLOAT;
    case PACKING__PACKED_BOOL:
        return KIND__BOOL;
    case PACKING__PACKED_BYTES:
        return KIND__BYTES;
    default:
        return KIND__STRING;
    }
}

static bool is_little_endian(const struct config *config, bool fallback)
{
    return config_choice(config, "byte_order", KEYS("big", "little"), fallback);
}

static PackedField *read_type(const struct config *config, const char *key, bool little_endian)
{
    PackedField *field = PLAN_NEW(config->arena, PackedField, packed_field);
    int type = config_choice(config, key, KEYS(TYPE_NAMES), 0);
    field->little_endian = little_endian;
    field->scale = 1;
    field->packing = type >= INTEGER_TYPES ? other_types[type - INTEGER_TYPES].packing
                     : type < 8            ? PACKING__PACKED_UNSIGNED
                                           : PACKING__PACKED_SIGNED;
    field->size =
        type >= INTEGER_TYPES ? other_types[type - INTEGER_TYPES].size : (uint32_t)type % 8 + 1;
    return field;
}

static bool is_comparable(const PackedField *field)
{
    return kind_of(field) == KIND__INT ||
           (field->packing == PACKING__PACKED_TEXT && field->size <= 8);
}

/* What packed_raw() gives for a field that holds `text`. */
static uint64_t raw_of(const struct config *config, const struct node *at, const PackedField *field,
                       const char *text)
{
    uint64_t raw = 0;
    char *end;
    if (!is_comparable(field)) {
        config_fail(
            config, at,
            "'%s' must be an integer, or text of up to 8 bytes, to be compared with a value.",
            field->name);
    } else if (is_integer(field)) {
        int64_t value = strtoll(text, &end, strchr(text, 'x') ? 16 : 10);
        if (!*end && *text && packed_holds(field, value))
            return packed_raw_of(field, (uint64_t)value);
    } else if (strlen(text) <= field->size) {
        memcpy(memset(&raw, (int)field->pad, field->size), text, strlen(text));
        return raw;
    }
    config_fail(config, at, "'%s' cannot hold '%s'.", field->name, text);
    return raw;
}

static PackedField *read_field(const struct config *config, bool little_endian)
{
    config_require(config, "name", "price");
    config_require(config, "type", "u32");
    PackedField *field = read_type(config, "type", is_little_endian(config, little_endian));
    field->name = (char *)config_string(config, "name", "");
    if (field->packing == PACKING__PACKED_TEXT) {
        config_allow(config, KEYS("name", "type", "size", "pad", "value"));
        field->pad = config_choice(config, "pad", KEYS("space", "zero"), 0) ? 0 : ' ';
    } else if (is_integer(field)) {
        config_allow(config, KEYS("name", "type", "byte_order", "decimals", "value"));
        for (int64_t i = config_int(config, "decimals", 0, MAX_DECIMALS, 0); i > 0; i--)
            field->scale *= 10;
    } else {
        config_allow(config, KEYS("name", "type",
                                  !field->size                              ? "size"
                                  : field->packing == PACKING__PACKED_FLOAT ? "byte_order"
                                                                            : NULL));
    }
    if (!field->size) {
        config_require(config, "size", "8");
        field->size = (uint32_t)config_int(config, "size", 1, MAX_PACKED_BYTES, 1);
    }
    const char *value = config_string(config, "value", NULL);
    if ((field->is_constant = value != NULL))
        field->constant = raw_of(config, config_get(config, "value"), field, value);
    return field;
}

static PackedField *find_field(const PackedStruct *part, const char *name)
{
    for (size_t i = 0; i < part->n_fields; i++)
        if (strcmp(part->fields[i]->name, name) == 0)
            return part->fields[i];
    return NULL;
}

/* Variants may share a column. Nothing else may. */
static int32_t column_for(struct draft_layout *d, const struct node *at, const char *name,
                          Kind kind, bool repeated)
{
    int column = type_find_field(d->row, name);
    if (column < 0) {
        if (d->row->n_fields == MAX_FIELDS)
            config_fail(&d->config, at, "a layout can have %d fields at most.", MAX_FIELDS);
        type_add_field(d->config.arena, d->row, name, type_new(d->config.arena, kind));
        return (int32_t)d->row->n_fields - 1;
    }
    Kind earlier = d->row->fields[column]->type->kind;
    if (repeated || (size_t)column < d->shared_count)
        config_fail(&d->config, at, "the layout already has a field '%s'. Rename one.", name);
    else if (earlier != kind)
        config_fail(&d->config, at,
                    "'%s' has the type %s here, and %s in another variant. Rename one.", name,
                    kind_name(kind), kind_name(earlier));
    return column;
}

static bool may_be_unsound(const PackedField *field)
{
    return field->is_constant || field->packing == PACKING__PACKED_TEXT ||
           (field->packing == PACKING__PACKED_UNSIGNED && field->size == 8 && field->scale == 1);
}

static PackedStruct *read_struct(struct draft_layout *d, const struct node *list, uint32_t offset)
{
    struct arena *arena = d->config.arena;
    PackedStruct *part = PLAN_NEW(arena, PackedStruct, packed_struct);
    part->size = offset;
    if (list && list->kind != NODE_LIST)
        config_fail(&d->config, list,
                    "`%s` is a list of fields, as in `[{name: price, type: u32}, {skip: 2}]`.",
                    list->key);
    for (size_t i = 0; list && i < list->count && config_ok(&d->config); i++) {
        struct config config = config_within(&d->config, list->items[i]);
        if (config_get(&config, "skip")) {
            config_allow(&config, KEYS("skip"));
            part->size += (uint32_t)config_int(&config, "skip", 1, MAX_PACKED_BYTES, 0);
        } else {
            PackedField *field = read_field(&config, d->little_endian);
            field->offset = part->size;
            field->column = column_for(d, list->items[i], field->name, kind_of(field),
                                       find_field(part, field->name));
            part->size += field->size;
            ARENA_PUSH(arena, part->fields, part->n_fields, field);
            if (may_be_unsound(field))
                ARENA_PUSH(arena, part->checked, part->n_checked, field);
        }
        if (part->size > MAX_PACKED_BYTES)
            config_fail(&config, NULL, "a header or a record can have %lu bytes at most.",
                        MAX_PACKED_BYTES);
    }
    return part;
}

static PackedField *read_reference(const struct config *config, const char *key,
                                   const PackedStruct *part, const char *part_key)
{
    const char *name = config_string(config, key, NULL);
    PackedField *field = name ? find_field(part, name) : NULL;
    if (name && !field)
        config_fail(config, config_get(config, key),
                    "`%s` must name one of the fields in `%s`, and '%s' is not there.", key,
                    part_key, name);
    return field;
}

static void read_framing(struct draft_layout *d)
{
    const struct config *config = &d->config;
    BinaryLayout *layout = d->layout;
    layout->count = read_reference(config, "count", layout->header, "header");
    layout->empty_count = (uint64_t)config_int(config, "empty_count", 0, INT64_MAX, 0);
    if (layout->count && kind_of(layout->count) != KIND__INT)
        config_fail(config, config_get(config, "count"), "`count` must name an integer.");
    if (config_get(config, "length")) {
        layout->length = read_type(config, "length", d->little_endian);
        if (!is_integer(layout->length))
            config_fail(config, config_get(config, "length"),
                        "`length` is the type of each record's prefix, such as u16.");
    }
    layout->length_includes_prefix = config_bool(config, "length_includes_prefix", false);
    layout->skips_other_variants = config_choice(config, "other_variants", KEYS("fail", "skip"), 0);
    if (layout->skips_other_variants || layout->length_includes_prefix)
        config_require(config, "length", "u16");
}

static void read_variants(struct draft_layout *d)
{
    const struct config *config = &d->config;
    BinaryLayout *layout = d->layout;
    const struct node *variants = config_within(config, config_get(config, "variants")).map;
    layout->selector = read_reference(config, "variant_by", layout->common, "fields");
    if (variants)
        config_require(config, "variant_by", "type");
    if (!layout->selector)
        return;
    if (!variants || !variants->count || variants->count > MAX_VARIANTS)
        config_fail(config, variants,
                    "`variants` must give the fields for from 1 to %d values of '%s'.",
                    MAX_VARIANTS, layout->selector->name);
    for (size_t i = 0; variants && i < variants->count && config_ok(config); i++) {
        const struct node *list = variants->items[i];
        PackedStruct *variant =
            read_struct(d, list->kind == NODE_NULL ? NULL : list, layout->common->size);
        variant->tag = raw_of(config, list, layout->selector, list->key);
        for (size_t j = 0; j < i; j++)
            if (layout->variants[j]->tag == variant->tag)
                config_fail(config, list, "there is already a variant for %s.", list->key);
        ARENA_PUSH(config->arena, layout->variants, layout->n_variants, variant);
    }
}

BinaryLayout *binary_layout_for_reading(struct planning *p, const Type **row)
{
    struct draft_layout d = {
        .config = config_within(&p->config, config_require(&p->config, "layout",
                                                           "{fields: [{name: price, type: u32}]}")),
        .layout = PLAN_NEW(p->arena, BinaryLayout, binary_layout),
        .row = type_new(p->arena, KIND__ROW),
        .shared_count = SIZE_MAX,
    };
    const struct config *config = &d.config;
    BinaryLayout *layout = d.layout;
    config_allow(config, KEYS("byte_order", "header", "count", "empty_count", "length",
                              "length_includes_prefix", "index", "fields", "variant_by", "variants",
                              "other_variants"));
    d.little_endian = is_little_endian(config, false);
    layout->header = read_struct(&d, config_get(config, "header"), 0);
    const char *index = config_string(config, "index", NULL);
    layout->index_column =
        index ? column_for(&d, config_get(config, "index"), index, KIND__INT, false) : -1;
    layout->common =
        read_struct(&d, config_require(config, "fields", "[{name: price, type: u32}]"), 0);
    if (!layout->common->n_fields)
        config_fail(config, config_get(config, "fields"), "`fields` must name at least one.");
    d.shared_count = d.row->n_fields;
    read_framing(&d);
    read_variants(&d);
    *row = d.row;
    return config_ok(config) ? layout : NULL;
}

static bool can_pack(const PackedField *field, const Type *type)
{
    Kind kind = kind_of(field);
    return type->kind == KIND__NULL || type->kind == kind ||
           (type_is_number(type) && (kind == KIND__INT || kind == KIND__FLOAT));
}

static void bind_to_rows(struct planning *p, const PackedStruct *part, bool required)
{
    const struct node *at = config_get(&p->config, "layout");
    const Type *row = p->rows.type;
    for (size_t i = 0; i < part->n_fields && !p->rows.shapeless; i++) {
        PackedField *field = part->fields[i];
        field->column = field->is_constant ? -1 : type_find_field(row, field->name);
        if (field->column < 0 && required && !field->is_constant)
            config_fail(&p->config, at, "in `layout`, %s",
                        type_unknown_field(p->arena, row, field->name));
        if (field->column >= 0 && !can_pack(field, row->fields[field->column]->type))
            config_fail(&p->config, at,
                        "the layout needs '%s' to have the type %s, but it has %s. Convert it with "
                        "MapToFields.",
                        field->name, kind_name(kind_of(field)),
                        type_describe(p->arena, row->fields[field->column]->type));
    }
}

BinaryLayout *binary_layout_for_writing(struct planning *p, bool back_to_back)
{
    BinaryLayout *layout = binary_layout_for_reading(p, &(const Type *){NULL});
    if (!layout)
        return NULL;
    if (back_to_back && !binary_shows_size(layout))
        config_fail(
            &p->config, config_get(&p->config, "layout"),
            "each row is written with its own `header`, and with no `count` a reader cannot "
            "tell where the next one starts. Add a `count`, or move the header's fields "
            "into `fields`.");
    if (layout->count) {
        layout->count->is_constant = true;
        layout->count->constant = packed_raw_of(layout->count, 1);
    }
    bind_to_rows(p, layout->header, true);
    bind_to_rows(p, layout->common, true);
    uint32_t most = layout->common->size;
    for (size_t i = 0; i < layout->n_variants; i++) {
        bind_to_rows(p, layout->variants[i], false);
        most = MAX(most, layout->variants[i]->size);
    }
    if (layout->length &&
        !packed_holds(layout->length,
                      most + (layout->length_includes_prefix ? layout->length->size : 0)))
        config_fail(&p->config, config_get(&p->config, "layout"),
                    "`length` is too narrow for a record of %u bytes.", most);
    return config_ok(&p->config) ? layout : NULL;
}
