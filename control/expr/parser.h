/* From tokens to a tree that has no types yet. */
#pragma once

#include "control/expr/compile.h"
#include "control/expr/source.h"

enum syntax_kind {
    SYNTAX_LITERAL,
    SYNTAX_NAME,
    SYNTAX_UNARY,      /* `not` too */
    SYNTAX_BINARY,     /* `and` and `or` too */
    SYNTAX_COMPARISON, /* the first operand, then a UNARY for each operator and its right operand */
    SYNTAX_IF,         /* the value, the condition, the other value */
    SYNTAX_ATTRIBUTE,
    SYNTAX_SUBSCRIPT, /* the value and the key */
    SYNTAX_SLICE,     /* the value, start, stop and step */
    SYNTAX_CALL,      /* the function, then its arguments */
    SYNTAX_LIST,      /* or tuple */
    SYNTAX_SET,
    SYNTAX_DICT,          /* each key, then its value */
    SYNTAX_JOINED,        /* the parts of an f-string, or strings side by side */
    SYNTAX_FIELD,         /* of an f-string */
    SYNTAX_KEYWORD,       /* an argument with a name */
    SYNTAX_LAMBDA,        /* `name` is its parameter */
    SYNTAX_COMPREHENSION, /* or generator: the item, then each FOR */
    SYNTAX_FOR,           /* the target, the list, then each condition */

    SYNTAX_BLOCK, /* statements; a callable is one, in which its parameter is assigned the ROW */
    SYNTAX_ROW,
    SYNTAX_NAMED_CALLABLE, /* the function to call on the row */
    SYNTAX_ASSIGN,         /* the target and the value */
    SYNTAX_BRANCH,         /* the condition and two BLOCKs */
    SYNTAX_RETURN,
    SYNTAX_RAISE, /* the message */
};

struct syntax {
    enum syntax_kind kind;
    const char *at;
    const char *name; /* of the variable, the attribute or the operator */
    struct syntax **args;
    size_t count;
    unsigned depth;
    Expr *literal;
    char conversion;   /* FIELD: 'r', 's' or 0 */
    struct str format; /* FIELD: what follows the colon */
};

/* `import module as alias`, or `from module import member as alias`. */
struct import {
    const char *at;
    const char *module;
    const char *member; /* NULL for the module itself */
    const char *alias;
};

struct script {
    struct import *imports;
    size_t import_count;
    const char *row_name; /* a callable's parameter; NULL for an expression */
    struct syntax *body;
};

struct script parse_script(struct source *source, enum expr_form form);
