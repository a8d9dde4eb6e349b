/*
 * The functions that expressions can call, as tables. A new module is a `struct library` listed in
 * libraries.c, and a table of kernels listed in dataplane/expr/kernel.c.
 */
#pragma once

#include "control/expr/check.h"

#define MAX_PARAMETERS 9

/* What a kernel is given. Unless it says so here, None fails the row before the kernel runs. */
enum parameter {
    TAKES_NOTHING,
    TAKES_ANY,   /* None too */
    TAKES_VALUE, /* anything else */
    TAKES_STR,
    TAKES_STR_OR_NONE,
    TAKES_BYTES,
    TAKES_INT,
    TAKES_FLOAT,   /* any number, as a float */
    TAKES_NUMBER,  /* an integer, a float or a mixed value, as it is */
    TAKES_LIST,    /* whatever `for` can go through, as a list */
    TAKES_UTF8,    /* the name of an encoding, which must be that one */
    TAKES_SYNTAX,  /* a function or a type, which `compile` reads itself; it is given as None */
    TAKES_PATTERN, /* text, or the result of re.compile() */
    TAKES_TIMEDELTA,
    TAKES_TIMEZONE, /* or None */
};

struct invocation {
    struct checker *checker;
    const char *at;
    const struct syntax *syntax; /* of the call; NULL for a property */
    const struct library *library;
    const struct function *function;
    Expr **args; /* as the parameters ask; a method's owner is first */
    size_t count;
    uint32_t skipped; /* a bit for each one that keywords passed over, and that is given as None */
};

/* Its kernel has the same name, after the library's prefix. */
struct function {
    const char *name; /* NULL ends a table. In a module, "class.method" too. */
    enum parameter parameters[MAX_PARAMETERS];
    Kind result;          /* a LIST is of strings */
    Logical logical;      /* in place of `result` */
    size_t optional;      /* how many of the last parameters may be left out */
    bool variadic;        /* the last one repeats */
    bool is_property;     /* a method that is written without its parentheses */
    bool takes_set;       /* the order of its argument cannot show, so that may be a set() */
    const char *keywords; /* the names of the last parameters, with spaces between */
    const char *options;  /* likewise, the keywords that `compile` reads itself; "*" for any */
    const char *if_none;  /* Python's message for None as the first argument, if it is unusual */
    /* For where the arguments decide the type or the kernel. */
    Expr *(*compile)(const struct invocation *call);
};

struct constant {
    const char *name; /* NULL ends a table */
    double value;
    bool is_int;
    Logical logical; /* of an integer */
};

struct library {
    const char *name;   /* of the module, or of the type whose methods these are */
    const char *prefix; /* of its kernels; may be NULL */
    bool is_module;
    const struct function *functions;
    const struct constant *constants; /* may be NULL */
    const struct library *base;       /* has further methods; may be NULL */
};

extern const struct library builtins, beam_module, datetime_module, hashlib_module,
    ipaddress_module, json_module, math_module, re_module;
extern const struct library address_methods, bytes_methods, date_methods, datetime_methods,
    dict_methods, hash_methods, list_methods, match_methods, network_methods, pattern_methods,
    str_methods, timedelta_methods;

/* libraries.c */

/* A module, or something in one. */
struct member {
    const struct library *module; /* NULL: the syntax names neither */
    const char *name;             /* NULL for the module itself */
};

struct member find_member(const struct checker *checker, const struct syntax *syntax);
const struct function *find_function(const struct library *library, const char *name);

/* NULL if its type has no methods. A value of no one type has whichever one is asked of it. */
const struct library *methods_of(const Expr *owner, const char *name);

Expr *refuse_unknown(struct checker *checker, const char *at, const struct library *library,
                     const char *name);

/* Refuses the `os` of `os.getcwd`, if it is Python's module rather than a misspelt field. */
void check_other_module(struct checker *checker, const struct syntax *syntax);

/* arguments.c */

/* Adds the arguments in the call's syntax to those that it has, and compiles it. */
Expr *compile_call(struct invocation call);

size_t parameter_count(const struct function *function);

/* Calls the function's own kernel. */
Expr *invoke(const struct invocation *call, const Type *result);

/* The type that the function's table gives it. */
const Type *declared_result(const struct invocation *call);

/* The value of one of the function's `options`, or NULL. */
const struct syntax *option_syntax(const struct invocation *call, const char *name);
Expr *option_or(const struct invocation *call, const char *name, Expr *otherwise);

/* Python's message for `None.name`. */
const char *no_attribute(struct arena *arena, const char *name);

/* What one table takes from another file. */
Expr *compile_row(const struct invocation *call);
Expr *compile_format_method(const struct invocation *call);
Expr *compile_format_function(const struct invocation *call);
Expr *compile_in_base(const struct invocation *call); /* bin(), hex() and oct() */
Expr *compile_map(const struct invocation *call);
Expr *compile_filter(const struct invocation *call);
