/* Cutting datagrams into records, on every instruction set, against the plainest way to do it. */
#include "dataplane/format/lines.h"
#include "dataplane/net/delivery.h"
#include "tests/unit/unit.h"

#define DATAGRAM_COUNT 200

struct expected {
    struct str *texts;
    size_t count;
};

static struct datagram random_datagram(struct arena *arena, uint64_t *seed)
{
    static const struct fault fault = {REASON__TRUNCATED, "cut"};
    uint32_t length = (uint32_t)random_below(seed, 300);
    uint64_t rarity = 4UL << random_below(seed, 8);
    /* Newlines after the end too, which must not count. */
    char *bytes = arena_alloc(arena, length + PADDING);
    for (size_t i = 0; i < length + PADDING; i++) {
        uint64_t choice = random_below(seed, rarity);
        bytes[i] = "\n\r x"[MIN(choice, 3)];
    }
    return (struct datagram){
        .payload = bytes,
        .length = length,
        .fault = random_below(seed, 20) ? NULL : &fault,
    };
}

static void expect(struct arena *arena, const UdpSource *plan, const struct datagram *datagram,
                   struct expected *expected)
{
    const char *end = datagram->payload + datagram->length;
    if (datagram->fault || !plan->lines) {
        ARENA_PUSH(arena, expected->texts, expected->count, str_between(datagram->payload, end));
        return;
    }
    for (const char *start = datagram->payload; start < end;) {
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        struct str line = str_between(start, newline ? newline : end);
        start += line.len + 1;
        line.len -= str_ends_with(line, STR("\r"));
        if (!plan->skips_blank_lines || !line_is_blank(line))
            ARENA_PUSH(arena, expected->texts, expected->count, line);
    }
}

static void check_delivery(const UdpSource *plan, uint64_t seed)
{
    struct arena arena = {0};
    struct datagram datagrams[DATAGRAM_COUNT];
    struct expected expected = {0};
    for (size_t i = 0; i < DATAGRAM_COUNT; i++) {
        datagrams[i] = random_datagram(&arena, &seed);
        expect(&arena, plan, &datagrams[i], &expected);
    }

    struct delivery delivery = {.next = datagrams, .end = datagrams + DATAGRAM_COUNT};
    struct datagram_records *records = ARENA_NEW(&arena, struct datagram_records);
    records->plan = plan;
    size_t seen = 0;
    while (delivery.next < delivery.end) {
        ISA_PICK(delivery_cut)(records, &delivery);
        assert_true(seen + records->count <= expected.count);
        for (size_t row = 0; row < records->count; row++, seen++) {
            struct str text = records->texts[row];
            assert_ptr_equal(text.ptr, expected.texts[seen].ptr);
            assert_int_equal(text.len, expected.texts[seen].len);
            assert_true(text.ptr[text.len] == '\n' || text.ptr[text.len] == '\r');
            assert_in_range(text.ptr - records->datagrams[row]->payload, 0,
                            records->datagrams[row]->length);
        }
    }
    assert_int_equal(seen, expected.count);
    arena_free(&arena);
}

static void records_are_the_lines_of_each_datagram(void **state)
{
    (void)state;
    for (int isa = (int)isa_in_use; isa >= ISA_BASELINE; isa--) {
        isa_in_use = (enum isa)isa;
        for (uint64_t seed = 0; seed < 60; seed++)
            check_delivery(&(UdpSource){.lines = seed % 3 > 0, .skips_blank_lines = seed % 3 > 1},
                           seed);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(records_are_the_lines_of_each_datagram)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
