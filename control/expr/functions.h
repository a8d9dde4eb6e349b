/*
 * The functions that expressions can call, as tables. A new module is a `struct library` listed in
 * calls.c, and a table of kernels listed in dataplane/expr/kernel.c.
 */
#pragma once

#include "control/expr/check.h"

#define MAX_PARAMETERS 4

/* What a kernel is given. Unless it says so here, None fails the row before the kernel runs. */
enum parameter {
    TAKES_NOTHING,
    TAKES_ANY,   /* None too */
    TAKES_VALUE, /* anything else */
    TAKES_STR,
    TAKES_STR_OR_NONE,
    TAKES_BYTES,
    TAKES_INT,
    TAKES_FLOAT,  /* any number, as a float */
    TAKES_NUMBER, /* an integer, a float or a mixed value, as it is */
    TAKES_LIST,   /* or a mixed value */
    TAKES_UTF8,   /* the name of an encoding, which must be that one */
};

struct invocation {
    struct checker *checker;
    const char *at;
    const struct library *library;
    const struct function *function;
    Expr **args; /* as the parameters ask; a method's owner is first */
    size_t count;
};

/* Its kernel has the same name, after "module." in a module. */
struct function {
    const char *name; /* NULL ends a table */
    enum parameter parameters[MAX_PARAMETERS];
    Kind result;         /* a LIST is of strings */
    size_t optional;     /* how many of the last parameters may be left out */
    bool variadic;       /* the last one repeats */
    const char *if_none; /* Python's message for None as the first argument, if it is unusual */
    /* In place of `result`, where the arguments decide the type or the kernel. */
    Expr *(*compile)(const struct invocation *call);
};

struct constant {
    const char *name; /* NULL ends a table */
    double value;
};

struct library {
    const char *name; /* of the module, or of the type whose methods these are */
    bool is_module;
    const struct function *functions;
    const struct constant *constants; /* may be NULL */
};

extern const struct library builtins, bytes_methods, dict_methods, str_methods, math_module;

/* Calls the function's own kernel. */
Expr *invoke(const struct invocation *call, const Type *result);

/* Python's message for `None.name`. */
const char *no_attribute(struct arena *arena, const char *name);
