/* Float conversions from C++ libraries, which are exact and several times faster than C's. */
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <dragonbox/dragonbox.h>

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

uint64_t float_shortest_digits(double value, int *exponent)
{
    auto decimal = jkj::dragonbox::to_decimal(value, jkj::dragonbox::policy::sign::ignore);
    *exponent = decimal.exponent;
    return decimal.significand;
}
