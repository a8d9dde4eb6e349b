/* What the parts of the parser share. */
#pragma once

#include "control/expr/lexer.h"
#include "control/expr/parser.h"

struct syntax *syntax_new(struct lexer *lexer, enum syntax_kind kind, const char *at);
struct syntax *syntax_literal(struct lexer *lexer, const char *at, Expr *literal);

/* Returns `parent`. */
struct syntax *syntax_add(struct lexer *lexer, struct syntax *parent, struct syntax *child);

/* A new node with its first child. */
struct syntax *syntax_wrap(struct lexer *lexer, enum syntax_kind kind, const char *at,
                           struct syntax *first);

/* Refuses the text if it has nested this deep. */
void limit_depth(struct lexer *lexer, unsigned depth);

struct syntax *parse_expression(struct lexer *lexer);

/* The same, or a tuple without parentheses. */
struct syntax *parse_expressions(struct lexer *lexer);

/* One or more string tokens. */
struct syntax *parse_strings(struct lexer *lexer);

/* The only one of a lambda or a def. */
const char *parse_parameter(struct lexer *lexer);
