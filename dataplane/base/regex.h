/* Python's regular expressions, on PCRE2. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "dataplane/base/buffer.h"
#include "dataplane/base/error.h"

/*
 * Flags go at the front of the pattern, as in "(?i)". `options` are PCRE2's, for anchoring.
 * Release the result with pcre2_code_free().
 */
pcre2_code *regex_compile(struct str pattern, uint32_t options, struct error *error);

/* Counts the whole match, which is group 0. */
uint32_t regex_group_count(const pcre2_code *code);

/* NULL if the group has no name. */
const char *regex_group_name(const pcre2_code *code, uint32_t group);

/*
 * Appends sub()'s replacement for a match in `subject`, whose `groups` are PCRE2's pairs of
 * offsets. With no `groups` they all count as empty, which serves to check the template.
 */
bool regex_expand(const pcre2_code *code, struct str template, struct str subject,
                  const size_t *groups, struct buffer *out, struct error *error);
