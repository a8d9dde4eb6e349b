/* Finding what the user probably meant. */
#pragma once

#include <stddef.h>

/* Set `typed`, offer each valid name, then read `best`: NULL if none was close. */
struct suggestion {
    const char *typed;
    const char *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
