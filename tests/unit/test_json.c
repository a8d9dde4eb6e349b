/* The JSON decoder against Jansson, and its fast path against its general one. */
#include <jansson.h>

#include "dataplane/data/codec.h"
#include "dataplane/format/json_decode.h"
#include "dataplane/format/json_encode.h"
#include "dataplane/format/json_infer.h"
#include "dataplane/format/json_scan.h"
#include "tests/unit/unit.h"

#define ROWS 300
#define PICK(seed, ...)                                                                            \
    pick(seed, (const char *const[]){__VA_ARGS__}, LENGTH_OF(((const char *const[]){__VA_ARGS__})))

static const char *pick(uint64_t *seed, const char *const *choices, size_t count)
{
    return choices[random_below(seed, count)];
}

static void put_string(struct buffer *out, uint64_t *seed)
{
    buffer_put(out, '"');
    for (size_t parts = random_below(seed, 6); parts--;)
        buffer_append(
            out, str_of(PICK(seed, "a", "word ", "é", "日本語", "😀", "\\n", "\\\"", "\\\\",
                             "\\u00e9", "\\ud83d\\ude00",
                             "a run of plain text that is longer than one or two vector blocks")));
    buffer_put(out, '"');
}

static void put_member(struct buffer *out, uint64_t *seed, size_t field, const char *space)
{
    static const char *const names[] = {
        "id",
        "price",
        "name",
        "ok",
        "a name that is longer than any one literal of a shape can be, on any set",
        "user",
        "tags"};
    buffer_printf(out, "\"%s\":%s", names[field], space);
    int64_t number = (int64_t)random_next(seed) >> (1 + random_below(seed, 63));
    if (random_below(seed, 12) == 0) {
        buffer_append(out, STR("null"));
    } else if (field == 0) {
        buffer_printf(out, "%ld", number);
    } else if (field == 1) {
        buffer_printf(out, "%ld.%lu%s", number, random_below(seed, 1000),
                      PICK(seed, "", "", "", "e3", "E-12"));
    } else if (field == 3) {
        buffer_append(out, str_of(PICK(seed, "true", "false")));
    } else if (field == 5) {
        buffer_printf(out, "{\"n\":%s%ld,%s\"s\":", space, number, space);
        put_string(out, seed);
        buffer_put(out, '}');
    } else if (field == 6) {
        buffer_append(out, str_of(PICK(seed, "[]", "[[1],[2,null]]", "[ [ ] , null ]")));
    } else {
        put_string(out, seed);
    }
}

/* Mostly of a few shapes, so that the fast path has work. Some are damaged. */
static struct str make_record(struct arena *arena, uint64_t *seed, bool damaged)
{
    struct buffer out = {0};
    size_t variety = random_below(seed, 16);
    const char *space = variety < 4 ? " " : "";
    buffer_put(&out, '{');
    for (size_t i = 0; i < (variety % 5 == 1 ? 4U : 7U); i++) {
        buffer_printf(&out, "%s%s", i ? "," : "", i ? space : "");
        put_member(&out, seed, variety == 15 ? random_below(seed, 7) : i, space);
    }
    buffer_put(&out, '}');
    if (damaged && random_below(seed, 4) == 0)
        out.len = random_below(seed, out.len);
    else if (damaged)
        out.data[random_below(seed, out.len)] =
            *PICK(seed, "\"", "\\", ",", "}", "]", "0", "-", ".", "e", " ", "\t", "\x01", "\xff",
                  "\xc3", "x");
    buffer_put(&out, '\n');
    struct str record = {arena_copy(arena, out.data, out.len), out.len - 1};
    buffer_free(&out);
    return record;
}

static const Type *schema_of_clean_rows(struct arena *arena)
{
    uint64_t seed = 1;
    struct json_inference *inference = json_inference_new();
    for (int i = 0; i < 200; i++) {
        struct str record = make_record(arena, &seed, false);
        json_inference_learn(inference, &record, 1);
    }
    const Type *schema = json_inference_schema(inference, arena, false);
    json_inference_free(inference);
    return schema;
}

/* The row as JSON, or why it failed. */
static const char *outcome(struct arena *arena, const struct vec *rows, const struct faults *faults,
                           size_t row)
{
    if (faults_has(faults, row))
        return faults->rows[row].message;
    struct buffer out = {0};
    for (size_t i = 0; i < rows->type->n_fields; i++) {
        if (rows->children[i].type)
            json_put_value(&out, &rows->children[i], row);
        buffer_put(&out, ' ');
    }
    const char *text = arena_string(arena, buffer_view(&out));
    buffer_free(&out);
    return text;
}

static void compare_paths(const struct json_options *options, uint64_t seed)
{
    struct arena arena = {0};
    struct json_decoder *practised = json_decoder_new(options);
    for (int round = 0; round < 16; round++) {
        struct str records[ROWS];
        for (size_t i = 0; i < ROWS; i++)
            records[i] = make_record(&arena, &seed, random_below(&seed, 4) == 0);
        struct faults faults = {.arena = &arena, .row_count = ROWS};
        struct vec rows;
        assert_true(json_decode(practised, records, &faults, &rows));

        for (size_t i = 0; i < ROWS; i++) {
            /* A new decoder knows no shape, so it can only use the general parser. */
            struct json_decoder *novice = json_decoder_new(options);
            struct faults own_faults = {.arena = &arena, .row_count = 1};
            struct vec own_row;
            assert_true(json_decode(novice, &records[i], &own_faults, &own_row));
            assert_string_equal(outcome(&arena, &rows, &faults, i),
                                outcome(&arena, &own_row, &own_faults, 0));
            json_decoder_free(novice);
        }
        arena_rewind(&arena, (struct arena_mark){0});
    }
    json_decoder_free(practised);
    arena_free(&arena);
}

static void the_fast_path_gives_what_the_general_one_does(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct json_options options = {.type = schema_of_clean_rows(&arena)};
    enum isa best = isa_in_use;
    for (enum isa isa = ISA_BASELINE; isa <= best; isa++) {
        isa_in_use = isa;
        options.live = NULL;
        compare_paths(&options, 10 + isa);
        options.live = (const protobuf_c_boolean[]){false, false, false, false, true, false, false};
        compare_paths(&options, 20 + isa);
    }
    arena_free(&arena);
}

static void remove_null_members(json_t *value)
{
    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe (value, next, key, member) {
        remove_null_members(member);
        if (json_is_null(member))
            json_object_del(value, key);
    }
}

static void check_against_jansson(struct arena *arena, struct str record, bool damaged,
                                  const struct vec *row, const struct faults *faults)
{
    json_error_t error;
    json_t *expected = json_loadb(record.ptr, record.len, JSON_DECODE_ANY, &error);
    if (!expected && json_error_code(&error) == json_error_numeric_overflow)
        return;
    assert_int_equal(!expected,
                     faults_has(faults, 0) && faults->rows[0].reason == REASON__UNPARSABLE);
    if (!damaged) {
        /* Through the state's encoding and back, which must change nothing either. */
        struct buffer bytes = {0}, text = {0};
        codec_put(&bytes, row, 0);
        const char *cursor = bytes.data;
        struct vec restored = codec_take(arena, row->type, &cursor, 1);
        assert_ptr_equal(cursor, bytes.data + bytes.len);
        json_put_value(&text, &restored, 0);
        json_t *actual = json_loadb(text.data, text.len, 0, NULL);
        remove_null_members(actual);
        remove_null_members(expected);
        assert_true(json_equal(actual, expected));
        json_decref(actual);
        buffer_free(&bytes);
        buffer_free(&text);
    }
    json_decref(expected);
}

static void validity_and_values_are_as_jansson_has_them(void **state)
{
    (void)state;
    struct arena types = {0}, arena = {0};
    uint64_t seed = 30;
    enum isa best = isa_in_use;
    for (enum isa isa = ISA_BASELINE; isa <= best; isa++) {
        isa_in_use = isa;
        struct json_decoder *decoder =
            json_decoder_new(&(struct json_options){.type = schema_of_clean_rows(&types)});
        for (int i = 0; i < 10000; i++) {
            struct str record = make_record(&arena, &seed, i % 2);
            struct faults faults = {.arena = &arena, .row_count = 1};
            struct vec row;
            assert_true(json_decode(decoder, &record, &faults, &row));
            check_against_jansson(&arena, record, i % 2, &row, &faults);
            arena_rewind(&arena, (struct arena_mark){0});
        }
        json_decoder_free(decoder);
    }
    arena_free(&arena);
    arena_free(&types);
}

static void the_inferred_schema_is_the_expected_one(void **state)
{
    (void)state;
    struct arena arena = {0};
    assert_string_equal(
        type_describe(&arena, schema_of_clean_rows(&arena)),
        "{id: integer, price: number, name: string, ok: boolean, a name that is longer than any "
        "one literal "
        "of a shape can be, on any set: string, user: {n: integer, s: string}, tags: [[integer]]}");
    arena_free(&arena);
}

static void only_well_formed_utf8_is_valid(void **state)
{
    (void)state;
    uint64_t seed = 40;
    static const uint8_t edges[] = {0x41, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1,
                                    0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf4, 0xf5};
    for (int i = 0; i < 200000; i++) {
        /* A few doubtful bytes at any place in a string, across the edges of blocks too. */
        char text[64 + PADDING];
        memset(text, 'a', sizeof text);
        size_t start = 1 + random_below(&seed, 40), end = start + 1 + random_below(&seed, 4);
        for (size_t at = start; at < end; at++)
            text[at] = (char)edges[random_below(&seed, sizeof edges)];
        if (i % 2 && start > 2)
            memcpy(text + 1, (const uint8_t[]){0xc3, 0xa9}, 2);
        end += random_below(&seed, 2) * 18;
        json_t *valid = json_stringn(text, end);
        assert_int_equal(utf8_valid_prefix((struct str){text, end}) == end, valid != NULL);
        json_t *valid_cut = json_stringn(text, end - 1);
        assert_int_equal(utf8_valid_prefix((struct str){text, end - 1}) == end - 1,
                         valid_cut != NULL);
        json_decref(valid_cut);
        text[0] = text[end] = '"';
        text[end + 1] = '\n';
        assert_int_equal(scan_record(&(struct json_scanner){0}, (struct str){text, end + 1}),
                         valid != NULL);
        json_decref(valid);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fast_path_gives_what_the_general_one_does),
        cmocka_unit_test(validity_and_values_are_as_jansson_has_them),
        cmocka_unit_test(the_inferred_schema_is_the_expected_one),
        cmocka_unit_test(only_well_formed_utf8_is_valid),
    };
    return cmocka_run_group_tests_name("JSON", tests, NULL, NULL);
}
