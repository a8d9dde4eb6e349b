/* The C++ library's float conversions, which are exact and several times faster than C's. */
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "dataplane/base/number.h"

bool float_parse(const char *text, size_t length, double *value)
{
    auto [end, status] = std::from_chars(text, text + length, *value);
    if (end != text + length || status == std::errc::invalid_argument)
        return false;
    if (status == std::errc::result_out_of_range) {
        /* from_chars does not say whether it was too large or too small. */
        char *copy = strndup(text, length);
        if (!copy)
            return false;
        *value = strtod(copy, nullptr);
        free(copy);
    }
    return true;
}

size_t float_shortest_digits(double value, char digits[NUMBER_TEXT_MAX], int *point)
{
    char text[NUMBER_TEXT_MAX] = {}; /* D[.DDD]e+XX[X] */
    char *end = std::to_chars(text, text + sizeof text, value, std::chars_format::scientific).ptr;
    char *mark = end[-4] == 'e' ? end - 4 : end - 5;
    int exponent = 0;
    for (char *p = mark + 2; p < end; p++)
        exponent = exponent * 10 + (*p - '0');
    *point = (mark[1] == '-' ? -exponent : exponent) + 1;
    digits[0] = text[0];
    memcpy(digits + 1, text + 2, 16);
    return text[1] == '.' ? size_t(mark - text - 1) : 1;
}
