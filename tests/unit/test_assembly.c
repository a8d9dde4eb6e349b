#include "control/job/assembly.h"
#include "include/bounds.h"
#include "tests/unit/unit.h"

#define MOST_PIECES 64

static void files_are_within_the_aim_but_for_one(void **state)
{
    (void)state;
    FileSink sink = FILE_SINK__INIT;
    sink.roll_bytes = MOST_SHARD_BYTES;
    for (uint64_t round = 0; round < 10000; round++) {
        uint64_t seed = round, total = 0;
        PreparedFile storage[MOST_PIECES], *pieces[MOST_PIECES];
        size_t count = 1 + random_below(&seed, MOST_PIECES);
        uint64_t largest = MOST_SHARD_BYTES >> random_below(&seed, 12);
        for (size_t i = 0; i < count; i++) {
            pieces[i] = &storage[i];
            total += storage[i].size = 1 + random_below(&seed, largest);
        }

        uint32_t files = pieces_allot(&sink, pieces, count), small = 0;

        uint64_t sizes[MOST_PIECES] = {0};
        for (size_t i = 0; i < count; i++) {
            assert_true(storage[i].shard < files);
            sizes[storage[i].shard] += storage[i].size;
        }
        for (uint32_t i = 0; i < files; i++) {
            assert_in_range(sizes[i], 1, MOST_SHARD_BYTES);
            small += sizes[i] < LEAST_SHARD_BYTES;
        }
        if (small > 1 || (total < LEAST_SHARD_BYTES && files > 1))
            fail_msg("seed %lu gives %u files, %u of them small", round, files, small);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(files_are_within_the_aim_but_for_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
