#include <math.h>
#include <stdio.h>

#include "dataplane/base/number.h"
#include "dataplane/data/timestamp.h"
#include "tests/unit/unit.h"

static void integers_print_as_printf_does(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        int64_t value = i == 0 ? INT64_MIN : (int64_t)random_next(&seed) >> random_below(&seed, 64);
        char text[NUMBER_TEXT_MAX], expected[NUMBER_TEXT_MAX];
        *int_format(text, value) = '\0';
        snprintf(expected, sizeof expected, "%ld", value);
        assert_string_equal(text, expected);
    }
}

static void floats_print_as_python_does(void **state)
{
    (void)state;
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0, "0.0"},
        {-0.0, "-0.0"},
        {1, "1.0"},
        {0.1, "0.1"},
        {-12.75, "-12.75"},
        {0.1 + 0.2, "0.30000000000000004"},
        {1e15, "1000000000000000.0"},
        {1e16, "1e+16"},
        {0.0001, "0.0001"},
        {0.00001, "1e-05"},
        {1234567890123456.5, "1234567890123456.5"},
        {1.5e300, "1.5e+300"},
        {5e-324, "5e-324"},
        {-INFINITY, "-inf"},
        {NAN, "nan"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        char text[NUMBER_TEXT_MAX];
        *float_format(text, cases[i].value) = '\0';
        assert_string_equal(text, cases[i].text);
    }
}

static size_t significant_digits(const char *text)
{
    size_t count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        if (*text == '0') {
            zeros += count > 0;
        } else if (*text > '0') {
            count += zeros + 1;
            zeros = 0;
        }
    }
    return count;
}

static void floats_print_the_fewest_digits_that_read_back(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 100000; i++) {
        double value = (double)(random_next(&seed) >> random_below(&seed, 64)) /
                       pow(10, (double)random_below(&seed, 22));
        if (i % 3 == 0)
            value *= 0.908;
        char text[NUMBER_TEXT_MAX], shorter[NUMBER_TEXT_MAX];
        *float_format(text, value) = '\0';
        assert_true(strtod(text, NULL) == value);
        int digits = (int)significant_digits(text);
        snprintf(shorter, sizeof shorter, "%.*e", MAX(digits - 2, 0), value);
        assert_true(digits <= 1 || strtod(shorter, NULL) != value);
    }
}

static void timestamps_read_back_what_libc_prints(void **state)
{
    (void)state;
    uint64_t seed = 3;
    const int64_t year_1000 = -30610224000 * US_PER_SECOND;
    for (int i = 0; i < 20000; i++) {
        int64_t time = year_1000 + (int64_t)random_below(&seed, TIMESTAMP_LAST - year_1000), parsed;
        char text[TIMESTAMP_TEXT_MAX];
        assert_true(timestamp_parse(str_of(timestamp_format(text, time)), &parsed));
        assert_int_equal(parsed, time);
    }
}

static void what_is_not_a_time_is_refused(void **state)
{
    (void)state;
    static const char *const texts[] = {"",
                                        "2024",
                                        "2024-13-01",
                                        "2100-02-29",
                                        "2024-01-01T",
                                        "2024-01-01T24:00",
                                        "2024-01-01T10:00 PM",
                                        "2024-01-01T10:00:00.",
                                        "01/02/2024",
                                        "1700000000",
                                        "2024-01-01T10:00 EST"};
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        int64_t parsed;
        assert_false(timestamp_parse(str_of(texts[i]), &parsed));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_print_as_printf_does),
        cmocka_unit_test(floats_print_as_python_does),
        cmocka_unit_test(floats_print_the_fewest_digits_that_read_back),
        cmocka_unit_test(timestamps_read_back_what_libc_prints),
        cmocka_unit_test(what_is_not_a_time_is_refused),
    };
    return cmocka_run_group_tests_name("numbers and times", tests, NULL, NULL);
}
