/* Numbers to and from text, as Python spells them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The room that the formatters need. They return the end of the text and add no NUL. */
#define NUMBER_TEXT_MAX 48

char *int_format(char *out, int64_t value);

/* Python's repr(): the shortest text that reads back the same, "1.0", "1e-05", "inf", "nan". */
char *float_format(char *out, double value);

/* The nearest float to all of the decimal `text`; infinity if it is too large. */
bool float_parse(const char *text, size_t length, double *value);

/* The fewest digits that identify a positive, finite `value`: it is them times 10^`*exponent`. */
uint64_t float_shortest_digits(double value, int *exponent);

#ifdef __cplusplus
}
#endif
