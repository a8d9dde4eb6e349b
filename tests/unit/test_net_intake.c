/* Frames in, datagrams out: the parser, the checksums and reassembly, on every instruction set. */
#include "dataplane/net/checksum.h"
#include "dataplane/net/framing.h"
#include "dataplane/net/intake.h"
#include "tests/unit/unit.h"

#define PORT 9000
#define MAX_FRAMES 256

struct fixture {
    uint64_t seed;
    struct arena arena;
    struct intake intake;
    struct frame frames[MAX_FRAMES];
    size_t count;
};

static int set_up(void **state)
{
    struct fixture *f = *state = must_zalloc(sizeof *f);
    f->intake.selector.port = PORT;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;
    intake_free(&f->intake);
    arena_free(&f->arena);
    free(f);
    return 0;
}

static void clear(struct fixture *f)
{
    intake_reset(&f->intake);
    arena_rewind(&f->arena, (struct arena_mark){0});
    f->count = 0;
}

static struct str random_bytes(struct fixture *f, size_t length)
{
    char *bytes = arena_alloc(&f->arena, length);
    for (size_t i = 0; i < length; i++)
        bytes[i] = (char)random_next(&f->seed);
    return (struct str){bytes, length};
}

static struct framer random_framer(struct fixture *f)
{
    bool v4 = random_below(&f->seed, 2);
    return (struct framer){
        .route = {.vlan = random_below(&f->seed, 3) ? 0 : 7,
                  .ttl = 64,
                  .source = ip_of(v4 ? "10.1.2.3" : "fd00::3"),
                  .destination = ip_of(v4 ? "10.0.0.1" : "fd00::1")},
        .source_port = 1234,
        .destination_port = PORT,
        .mtu = (uint16_t)(576 + random_below(&f->seed, 1000)),
    };
}

/* Each frame has an allocation of its own, so that a sanitizer sees a read past its padding. */
static void add_frames(struct fixture *f, struct framer *framer, struct str payload)
{
    for (framer_start(framer, payload); framer_has_more(framer);) {
        char bytes[2048];
        size_t length = framer_next(framer, bytes);
        assert_true(length <= framer->mtu + LINK_HEADER_MAX);
        f->frames[f->count++] = (struct frame){.bytes = arena_copy(&f->arena, bytes, length),
                                               .length = (uint32_t)length};
    }
}

static void shuffle_frames(struct fixture *f)
{
    for (size_t i = f->count; i > 1; i--) {
        size_t other = random_below(&f->seed, i);
        struct frame frame = f->frames[i - 1];
        f->frames[i - 1] = f->frames[other];
        f->frames[other] = frame;
    }
}

static void take_frames(struct fixture *f)
{
    for (size_t i = 0; i < f->count; i++)
        intake_frames(&f->intake, &f->frames[i], 1);
}

static struct str payload_of(const struct datagram *datagram)
{
    return (struct str){datagram->payload, datagram->length};
}

static void checksums_match_the_definition(void **state)
{
    struct fixture *f = *state;
    for (size_t length = 0; length < 300; length++) {
        struct str bytes = random_bytes(f, length + 64);
        uint32_t sum = 0;
        for (size_t i = 0; i < length; i++)
            sum += (uint32_t)(uint8_t)bytes.ptr[i] << (i % 2 ? 0 : 8);
        while (sum >> 16)
            sum = (sum & 0xffff) + (sum >> 16);
        assert_int_equal(ntohs(checksum_fold(checksum_of(bytes.ptr, length))), sum);
    }
}

static void interleaved_fragments_in_any_order_give_their_datagrams(void **state)
{
    struct fixture *f = *state;
    for (size_t round = 0; round < 200; round++, clear(f)) {
        struct framer framer = random_framer(f);
        size_t most = udp_max_payload(framer.route.destination);
        struct str large = random_bytes(f, round % 10 ? 4000 + random_below(&f->seed, 9000) : most);
        struct str small = random_bytes(f, random_below(&f->seed, 4000));
        add_frames(f, &framer, large);
        add_frames(f, &framer, small);
        framer.destination_port++;
        add_frames(f, &framer, small);
        shuffle_frames(f);
        take_frames(f);

        assert_int_equal(f->intake.count, 2);
        assert_int_equal(f->intake.reassembly.count, 0);
        for (size_t i = 0; i < 2; i++) {
            const struct datagram *datagram = &f->intake.datagrams[i];
            assert_null(datagram->fault);
            assert_true(str_equal(payload_of(datagram), datagram->length < 4000 ? small : large));
            assert_true(ip_equal(datagram->sender, framer.route.source));
            assert_int_equal(datagram->sender_port, framer.source_port);
            assert_int_equal(datagram->vlan, framer.route.vlan);
        }
    }
}

static void a_repeated_fragment_changes_nothing(void **state)
{
    struct fixture *f = *state;
    struct framer framer = random_framer(f);
    struct str payload = random_bytes(f, 5000);
    add_frames(f, &framer, payload);
    intake_frame(&f->intake, &f->frames[1]);
    take_frames(f);
    assert_int_equal(f->intake.count, 1);
    assert_true(str_equal(payload_of(f->intake.datagrams), payload));
}

static void a_missing_fragment_times_out_with_the_bytes_that_came(void **state)
{
    struct fixture *f = *state;
    for (size_t round = 0; round < 100; round++, clear(f)) {
        struct framer framer = random_framer(f);
        add_frames(f, &framer, random_bytes(f, 6000));
        shuffle_frames(f);
        struct packet lost;
        assert_true(frame_parse(&f->frames[--f->count], &lost));
        take_frames(f);

        intake_expire(&f->intake, REASSEMBLY_TIMEOUT_US);
        assert_int_equal(f->intake.count, 0);
        intake_expire(&f->intake, REASSEMBLY_TIMEOUT_US + 1);
        assert_int_equal(f->intake.count, 1);
        assert_int_equal(f->intake.datagrams->fault->reason, REASON__TRUNCATED);
        assert_int_equal(f->intake.datagrams->length,
                         6000 - lost.length + (lost.fragment_offset ? 0 : 8));
    }
}

static void a_contradicting_fragment_starts_a_new_datagram(void **state)
{
    struct fixture *f = *state;
    struct framer framer = random_framer(f);
    struct str payload = random_bytes(f, 5000);
    add_frames(f, &framer, payload);
    struct frame stale = f->frames[0];
    stale.bytes = arena_copy(&f->arena, stale.bytes, stale.length);
    stale.bytes[stale.length - 1] ^= 1;
    intake_frame(&f->intake, &stale);
    take_frames(f);

    assert_int_equal(f->intake.count, 2);
    assert_non_null(f->intake.datagrams[0].fault);
    assert_null(f->intake.datagrams[1].fault);
    assert_true(str_equal(payload_of(&f->intake.datagrams[1]), payload));
}

static void a_full_table_gives_up_its_oldest(void **state)
{
    struct fixture *f = *state;
    struct framer framer = random_framer(f);
    for (size_t i = 0; i < REASSEMBLY_MAX_PACKETS + 10; i++, clear(f)) {
        add_frames(f, &framer, random_bytes(f, 2000));
        intake_frame(&f->intake, f->frames);
        assert_int_equal(f->intake.count, i >= REASSEMBLY_MAX_PACKETS);
    }
    assert_int_equal(f->intake.reassembly.count, REASSEMBLY_MAX_PACKETS);
}

static void a_changed_or_cut_payload_is_a_fault(void **state)
{
    struct fixture *f = *state;
    for (size_t round = 0; round < 1000; round++, clear(f)) {
        struct framer framer = random_framer(f);
        size_t length = 1 + random_below(&f->seed, 400);
        uint32_t from_end = 1 + (uint32_t)random_below(&f->seed, length);
        add_frames(f, &framer, random_bytes(f, length));
        bool cut = round % 2;
        if (cut)
            f->frames->length -= from_end;
        else
            f->frames->bytes[f->frames->length - from_end] ^= 0x10;
        take_frames(f);

        assert_int_equal(f->intake.count, 1);
        assert_int_equal(f->intake.datagrams->fault->reason,
                         cut ? REASON__TRUNCATED : REASON__CORRUPT);
        assert_int_equal(f->intake.datagrams->length, cut ? length - from_end : length);
    }
}

static void damage(struct fixture *f, struct frame *frame)
{
    for (size_t i = random_below(&f->seed, 3); i > 0; i--)
        frame->bytes[random_below(&f->seed, MIN(frame->length, 70))] ^=
            (char)(1 << random_below(&f->seed, 8));
    if (!random_below(&f->seed, 8)) {
        frame->length = (uint32_t)random_below(&f->seed, frame->length);
        frame->bytes = arena_copy(&f->arena, frame->bytes, frame->length);
    }
    if (!random_below(&f->seed, 16))
        frame->link = (uint8_t)random_below(&f->seed, LINK_COOKED_V2 + 1);
}

static void the_fast_path_agrees_with_the_parser_on_damaged_frames(void **state)
{
    static const char *const addresses[] = {"", "0.0.0.0", "10.0.0.1", "10.0.0.2", "fd00::1"};
    struct fixture *f = *state;
    struct intake *slow = must_zalloc(sizeof *slow);
    for (size_t round = 0; round < 20000; round++, clear(f), intake_reset(slow)) {
        f->intake.selector.address = ip_of(addresses[round % LENGTH_OF(addresses)]);
        f->intake.selector.vlan = round % 7 ? 0 : 7;
        slow->selector = f->intake.selector;
        struct framer framer = random_framer(f);
        add_frames(f, &framer, random_bytes(f, random_below(&f->seed, round % 11 ? 200 : 3000)));
        for (size_t i = 0; i < f->count; i++) {
            damage(f, &f->frames[i]);
            intake_frame(slow, &f->frames[i]);
        }
        take_frames(f);

        assert_int_equal(f->intake.count, slow->count);
        for (size_t i = 0; i < slow->count; i++) {
            const struct datagram *a = &f->intake.datagrams[i];
            const struct datagram *b = &slow->datagrams[i];
            assert_true(str_equal(payload_of(a), payload_of(b)));
            assert_true(!a->fault == !b->fault && a->sender_port == b->sender_port);
            assert_true(ip_equal(a->sender, b->sender) && ip_equal(a->destination, b->destination));
        }
    }
    intake_free(slow);
    free(slow);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(checksums_match_the_definition),
        TEST(interleaved_fragments_in_any_order_give_their_datagrams),
        TEST(a_repeated_fragment_changes_nothing),
        TEST(a_missing_fragment_times_out_with_the_bytes_that_came),
        TEST(a_contradicting_fragment_starts_a_new_datagram),
        TEST(a_full_table_gives_up_its_oldest),
        TEST(a_changed_or_cut_payload_is_a_fault),
        TEST(the_fast_path_agrees_with_the_parser_on_damaged_frames),
    };
    int failures = 0;
    for (int isa = (int)isa_in_use; isa >= ISA_BASELINE; isa--) {
        isa_in_use = (enum isa)isa;
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}
