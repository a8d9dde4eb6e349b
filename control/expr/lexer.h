/* Python's tokens. */
#pragma once

#include "control/expr/source.h"

enum token_kind {
    TOKEN_END,
    TOKEN_NAME, /* or keyword */
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_SYMBOL,
    TOKEN_NEWLINE, /* any line breaks outside brackets; its empty text is where the next line starts
                    */
};

struct token {
    enum token_kind kind;
    struct str text;
    /* STRING: what lies between the quotes, and the meaning of the letters before them. */
    struct str body;
    bool is_raw;
    bool is_bytes;
    bool is_formatted;
};

/* Set the first two fields, and call lexer_next() for the first token. */
struct lexer {
    struct source *source;
    struct str rest;
    struct token token; /* the next one to be used; END from the first mistake on */
    unsigned nesting;   /* the parser's */
    bool sees_lines;    /* otherwise a line break is only a space */
    int open_brackets;
};

void lexer_next(struct lexer *lexer);

/* Whether the token is this symbol or word. */
bool lexer_at(const struct lexer *lexer, const char *text);

/* The same, and if so moves past it. */
bool lexer_accept(struct lexer *lexer, const char *text);
void lexer_expect(struct lexer *lexer, const char *text);

/* Takes a name that is not a keyword. */
const char *lexer_name(struct lexer *lexer);

/* Refuses the token, with the likely fix if it is a habit from another language. */
void lexer_refuse(struct lexer *lexer, const char *expected);
