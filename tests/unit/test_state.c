#include "dataplane/data/window.h"
#include "dataplane/state/store.h"
#include "tests/unit/unit.h"

#define KEY_COUNT 100000

static void a_table_counts_as_an_array_does(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct buffer storage = {0};
    uint64_t seed = 1, *expected = must_zalloc(KEY_COUNT * sizeof *expected);
    struct table *table = table_new(0, 0, 16, 0), *tables[BATCH_ROWS];
    struct key keys[BATCH_ROWS];
    char *states[BATCH_ROWS];
    struct vec column = vec_new(&arena, type_new(&arena, KIND__INT), BATCH_ROWS);
    for (int round = 0; round < 300; round++) {
        struct faults faults = {.arena = &arena, .row_count = round % 2 ? BATCH_ROWS : 1};
        /* With a vector of nulls, though none is set, keys take the general path. */
        column.nulls = round % 3 ? NULL : arena_zalloc(&arena, BATCH_ROWS);
        for (size_t i = 0; i < faults.row_count; i++) {
            column.ints[i] = -(int64_t)random_below(&seed, KEY_COUNT);
            expected[-column.ints[i]]++;
            tables[i] = table;
        }
        keys_encode(&column, 1, 7, &storage, keys, &faults);
        tables_find(tables, keys, faults.row_count, states);
        for (size_t i = 0; i < faults.row_count; i++) {
            ((int64_t *)states[i])[0] = -column.ints[i];
            ((int64_t *)states[i])[1]++;
        }
    }

    struct table_cursor cursor = {0};
    for (size_t count; (count = table_scan(table, &cursor, keys, states, 100));) {
        for (size_t i = 0; i < count; i++) {
            const int64_t *entry = (int64_t *)states[i];
            assert_int_equal(entry[1], expected[entry[0]]);
            expected[entry[0]] = 0;
        }
    }
    for (size_t key = 0; key < KEY_COUNT; key++)
        assert_int_equal(expected[key], 0);
    table_free(table);
    free(expected);
    buffer_free(&storage);
    arena_free(&arena);
}

static void a_store_gives_windows_back_in_order(void **state)
{
    (void)state;
    uint64_t seed = 2;
    struct store store = {.state_size = 8};
    for (int i = 0; i < 5000; i++) {
        int64_t window = ((int64_t)random_below(&seed, 2000) - 1000) * US_PER_SECOND;
        uint32_t tag = (uint32_t)random_below(&seed, 2);
        if (!store_find(&store, window, tag)) {
            store_create(&store, window, tag);
            timers_set(&store.timers, (struct timer){window, {window}, tag});
        }
    }
    for (int64_t last = TIME_MIN; timers_due(&store.timers, TIME_MAX);) {
        struct timer timer = timers_pop(&store.timers);
        assert_true(timer.time >= last);
        last = timer.time;
        struct table *table = store_find(&store, timer.window, timer.tag);
        assert_non_null(table);
        store_detach(&store, table);
        table_free(table);
    }
    assert_int_equal(store.table_count, 0);
    assert_int_equal(store.bytes, 0);
    store_free(&store);
}

static void a_slice_is_in_exactly_the_windows_of_its_rows(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int i = 0; i < 20000; i++) {
        Windowing w = {.size_us = 1 + (int64_t)random_below(&seed, 20),
                       .period_us = 1 + (int64_t)random_below(&seed, 20)};
        w.offset_us = (int64_t)random_below(&seed, (uint64_t)w.period_us);
        int64_t time = (int64_t)random_below(&seed, 100) - 50, slice = slice_after(&w, time);
        assert_true(slice_start_before(&w, time) <= time && time < slice);
        assert_int_equal(slice_after(&w, slice_start_before(&w, time)), slice);
        for (int64_t start = w.offset_us - 100 * w.period_us; start < 100; start += w.period_us) {
            int64_t end = start + w.size_us;
            assert_int_equal(start <= time && time < end, slice_first_window(&w, slice) <= end &&
                                                              end <= slice_last_window(&w, slice));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_counts_as_an_array_does),
        cmocka_unit_test(a_store_gives_windows_back_in_order),
        cmocka_unit_test(a_slice_is_in_exactly_the_windows_of_its_rows),
    };
    return cmocka_run_group_tests_name("state", tests, NULL, NULL);
}
