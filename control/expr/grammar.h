/* What the parts of the parser share. */
#pragma once

#include "control/expr/lexer.h"
#include "control/expr/parser.h"

struct syntax *syntax_new(struct lexer *lexer, enum syntax_kind kind, const char *at);
struct syntax *syntax_literal(struct lexer *lexer, const char *at, Expr *literal);

/* Returns `parent`. */
struct syntax *syntax_add(struct lexer *lexer, struct syntax *parent, struct syntax *child);

struct syntax *parse_expression(struct lexer *lexer);

/* One or more string tokens. */
struct syntax *parse_strings(struct lexer *lexer);
