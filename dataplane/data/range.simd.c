#include "dataplane/data/range.h"

struct range ISA_NAME(range_of)(const int64_t *values, size_t count)
{
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, values[i]);
        greatest = MAX(greatest, values[i]);
    }
    return (struct range){least, greatest};
}
