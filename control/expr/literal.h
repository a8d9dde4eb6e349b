/* What the text of a literal means. */
#pragma once

#include "control/expr/lexer.h"
#include "include/expr.pb-c.h"

/* An integer past 64 bits is a JSON literal: it can be compared, though not computed with. */
Expr *literal_number(struct source *source, struct str text);

/* `part` is all or some of the token's body. */
Expr *literal_string(struct source *source, const struct token *token, struct str part);

/* What follows the colon in a format's field. A mistake is shown `at`. */
FormatSpec *literal_format(struct source *source, const char *at, struct str text);
