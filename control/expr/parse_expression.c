/* Python's expressions, by precedence climbing. */
#include "control/expr/build.h"
#include "control/expr/grammar.h"
#include "control/expr/literal.h"
#include "include/bounds.h"

enum precedence {
    BINDS_OR = 1,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_BIT_OR,
    BINDS_BIT_XOR,
    BINDS_BIT_AND,
    BINDS_SHIFT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
};

struct infix {
    const char *name;
    enum precedence precedence;
};

static const struct infix infixes[] = {
    {"or", BINDS_OR},         {"and", BINDS_AND},        {"<", BINDS_COMPARISON},
    {"<=", BINDS_COMPARISON}, {">", BINDS_COMPARISON},   {">=", BINDS_COMPARISON},
    {"==", BINDS_COMPARISON}, {"!=", BINDS_COMPARISON},  {"in", BINDS_COMPARISON},
    {"is", BINDS_COMPARISON}, {"not", BINDS_COMPARISON}, {"|", BINDS_BIT_OR},
    {"^", BINDS_BIT_XOR},     {"&", BINDS_BIT_AND},      {"<<", BINDS_SHIFT},
    {">>", BINDS_SHIFT},      {"+", BINDS_SUM},          {"-", BINDS_SUM},
    {"*", BINDS_PRODUCT},     {"/", BINDS_PRODUCT},      {"//", BINDS_PRODUCT},
    {"%", BINDS_PRODUCT},     {"**", BINDS_POWER},
};

static struct syntax *parse_operators(struct lexer *lexer, enum precedence weakest);

static const char *here(const struct lexer *lexer)
{
    return lexer->token.text.ptr;
}

void limit_depth(struct lexer *lexer, unsigned depth)
{
    if (depth <= MAX_EXPRESSION_DEPTH)
        return;
    source_refuse(lexer->source, here(lexer),
                  "the expression is nested more than %d deep. Split it into steps, or write a "
                  "long chain of 'or' as 'in [...]'.",
                  MAX_EXPRESSION_DEPTH);
    lexer_next(lexer);
}

struct syntax *syntax_new(struct lexer *lexer, enum syntax_kind kind, const char *at)
{
    struct syntax *syntax = ARENA_NEW(lexer->source->arena, struct syntax);
    syntax->kind = kind;
    syntax->at = at;
    return syntax;
}

struct syntax *syntax_literal(struct lexer *lexer, const char *at, Expr *literal)
{
    struct syntax *syntax = syntax_new(lexer, SYNTAX_LITERAL, at);
    syntax->literal = literal;
    return syntax;
}

struct syntax *syntax_add(struct lexer *lexer, struct syntax *parent, struct syntax *child)
{
    ARENA_PUSH(lexer->source->arena, parent->args, parent->count, child);
    /* Each link of a chain of comparisons or of clauses is compiled inside the one before. */
    bool is_chain = parent->kind == SYNTAX_COMPARISON || parent->kind == SYNTAX_COMPREHENSION ||
                    parent->kind == SYNTAX_FOR;
    size_t nesting = is_chain ? parent->count - 1 : 1;
    parent->depth = MAX(parent->depth, child->depth + (unsigned)nesting);
    limit_depth(lexer, parent->depth);
    return parent;
}

struct syntax *syntax_wrap(struct lexer *lexer, enum syntax_kind kind, const char *at,
                           struct syntax *first)
{
    return syntax_add(lexer, syntax_new(lexer, kind, at), first);
}

/* After an item: whether another follows. If not, takes the closing bracket. */
static bool more_items(struct lexer *lexer, const char *closer)
{
    if (lexer_accept(lexer, ",") && !lexer_at(lexer, closer))
        return true;
    lexer_expect(lexer, closer);
    return false;
}

/* One item, or a tuple of several with commas between them. */
static struct syntax *parse_bare_tuple(struct lexer *lexer,
                                       struct syntax *(*parse_item)(struct lexer *))
{
    struct syntax *first = parse_item(lexer);
    if (!lexer_at(lexer, ","))
        return first;
    struct syntax *tuple = syntax_wrap(lexer, SYNTAX_LIST, here(lexer), first);
    while (lexer_accept(lexer, ","))
        syntax_add(lexer, tuple, parse_item(lexer));
    return tuple;
}

static struct syntax *parse_target(struct lexer *lexer)
{
    return parse_operators(lexer, BINDS_BIT_OR);
}

/* What follows the item, up to the closing bracket. */
static struct syntax *parse_comprehension(struct lexer *lexer, const char *at, struct syntax *item)
{
    struct syntax *comprehension = syntax_wrap(lexer, SYNTAX_COMPREHENSION, at, item);
    while (lexer_accept(lexer, "for")) {
        struct syntax *clause =
            syntax_wrap(lexer, SYNTAX_FOR, at, parse_bare_tuple(lexer, parse_target));
        lexer_expect(lexer, "in");
        do
            syntax_add(lexer, clause, parse_operators(lexer, BINDS_OR));
        while (lexer_accept(lexer, "if"));
        syntax_add(lexer, comprehension, clause);
    }
    return comprehension;
}

static struct syntax *parse_argument(struct lexer *lexer, const struct syntax *call)
{
    struct syntax *value = parse_expression(lexer);
    if (value->kind == SYNTAX_NAME && lexer_accept(lexer, "=")) {
        value->kind = SYNTAX_KEYWORD;
        return syntax_add(lexer, value, parse_expression(lexer));
    }
    if (call->args[call->count - 1]->kind == SYNTAX_KEYWORD)
        source_refuse(lexer->source, value->at,
                      "an argument after one with a keyword needs one too.");
    return lexer_at(lexer, "for") ? parse_comprehension(lexer, here(lexer), value) : value;
}

static struct syntax *parse_items(struct lexer *lexer, struct syntax *parent, const char *closer)
{
    if (lexer_accept(lexer, closer))
        return parent;
    do
        syntax_add(lexer, parent,
                   parent->kind == SYNTAX_CALL ? parse_argument(lexer, parent)
                                               : parse_expression(lexer));
    while (more_items(lexer, closer));
    return parent;
}

/* What follows "(" or "[". */
static struct syntax *parse_brackets(struct lexer *lexer, const char *at, const char *closer)
{
    if (lexer_accept(lexer, closer))
        return syntax_new(lexer, SYNTAX_LIST, at);
    struct syntax *first = parse_expression(lexer);
    if (lexer_accept(lexer, ","))
        return parse_items(lexer, syntax_wrap(lexer, SYNTAX_LIST, at, first), closer);
    if (lexer_at(lexer, "for"))
        first = parse_comprehension(lexer, at, first);
    else if (*at == '[')
        first = syntax_wrap(lexer, SYNTAX_LIST, at, first);
    lexer_expect(lexer, closer);
    return first;
}

static struct syntax *parse_braces(struct lexer *lexer, const char *at)
{
    struct syntax *braces = syntax_new(lexer, SYNTAX_DICT, at);
    if (lexer_accept(lexer, "}"))
        return braces;
    do {
        syntax_add(lexer, braces, parse_expression(lexer));
        if (braces->count == 1 && !lexer_at(lexer, ":"))
            braces->kind = SYNTAX_SET;
        if (braces->kind == SYNTAX_DICT) {
            lexer_expect(lexer, ":");
            syntax_add(lexer, braces, parse_expression(lexer));
        }
    } while (more_items(lexer, "}"));
    return braces;
}

static struct syntax *parse_atom(struct lexer *lexer)
{
    struct arena *arena = lexer->source->arena;
    const char *at = here(lexer);
    if (lexer->token.kind == TOKEN_STRING)
        return parse_strings(lexer);
    if (lexer->token.kind == TOKEN_NUMBER) {
        Expr *number = literal_number(lexer->source, lexer->token.text);
        lexer_next(lexer);
        return syntax_literal(lexer, at, number);
    }
    if (lexer_accept(lexer, "None"))
        return syntax_literal(lexer, at, expr_none(arena));
    if (lexer_accept(lexer, "True") || lexer_accept(lexer, "False"))
        return syntax_literal(lexer, at, expr_bool(arena, *at == 'T'));
    if (lexer_accept(lexer, "("))
        return parse_brackets(lexer, at, ")");
    if (lexer_accept(lexer, "["))
        return parse_brackets(lexer, at, "]");
    if (lexer_accept(lexer, "{"))
        return parse_braces(lexer, at);
    struct syntax *variable = syntax_new(lexer, SYNTAX_NAME, at);
    variable->name = lexer_name(lexer);
    return variable;
}

static struct syntax *parse_bound(struct lexer *lexer)
{
    if (lexer_at(lexer, ":") || lexer_at(lexer, "]"))
        return syntax_literal(lexer, here(lexer), expr_none(lexer->source->arena));
    return parse_expression(lexer);
}

static struct syntax *parse_subscript(struct lexer *lexer, struct syntax *subscript)
{
    syntax_add(lexer, subscript,
               lexer_at(lexer, ":") ? parse_bound(lexer) : parse_expression(lexer));
    if (lexer_accept(lexer, ":")) {
        subscript->kind = SYNTAX_SLICE;
        syntax_add(lexer, subscript, parse_bound(lexer));
        if (!lexer_at(lexer, "]"))
            lexer_expect(lexer, ":");
        syntax_add(lexer, subscript, parse_bound(lexer));
    }
    lexer_expect(lexer, "]");
    return subscript;
}

static struct syntax *parse_primary(struct lexer *lexer)
{
    struct syntax *value = parse_atom(lexer);
    for (;;) {
        const char *at = here(lexer);
        if (lexer_accept(lexer, "(")) {
            value = parse_items(lexer, syntax_wrap(lexer, SYNTAX_CALL, value->at, value), ")");
        } else if (lexer_accept(lexer, "[")) {
            value = parse_subscript(lexer, syntax_wrap(lexer, SYNTAX_SUBSCRIPT, at, value));
        } else if (lexer_accept(lexer, ".")) {
            value = syntax_wrap(lexer, SYNTAX_ATTRIBUTE, here(lexer), value);
            value->name = lexer_name(lexer);
        } else {
            return value;
        }
    }
}

static struct syntax *parse_unary(struct lexer *lexer, enum precedence weakest)
{
    bool is_not = weakest <= BINDS_NOT && lexer_at(lexer, "not");
    if (!is_not && !lexer_at(lexer, "-") && !lexer_at(lexer, "+") && !lexer_at(lexer, "~"))
        return parse_primary(lexer);
    struct syntax *unary = syntax_new(lexer, SYNTAX_UNARY, here(lexer));
    unary->name = arena_string(lexer->source->arena, lexer->token.text);
    lexer_next(lexer);
    return syntax_add(lexer, unary, parse_operators(lexer, is_not ? BINDS_NOT : BINDS_SIGN));
}

static const struct infix *infix_at(const struct lexer *lexer)
{
    for (size_t i = 0; i < LENGTH_OF(infixes); i++)
        if (lexer_at(lexer, infixes[i].name))
            return &infixes[i];
    return NULL;
}

static struct syntax *parse_comparisons(struct lexer *lexer, struct syntax *first)
{
    struct syntax *chain = syntax_wrap(lexer, SYNTAX_COMPARISON, first->at, first);
    for (const struct infix *infix;
         (infix = infix_at(lexer)) && infix->precedence == BINDS_COMPARISON;) {
        struct syntax *link = syntax_new(lexer, SYNTAX_UNARY, here(lexer));
        link->name = infix->name;
        lexer_next(lexer);
        if (strcmp(infix->name, "not") == 0) {
            lexer_expect(lexer, "in");
            link->name = "not in";
        } else if (strcmp(infix->name, "is") == 0 && lexer_accept(lexer, "not")) {
            link->name = "is not";
        }
        syntax_add(lexer, chain, syntax_add(lexer, link, parse_operators(lexer, BINDS_BIT_OR)));
    }
    return chain;
}

static struct syntax *parse_operators(struct lexer *lexer, enum precedence weakest)
{
    limit_depth(lexer, ++lexer->nesting);
    struct syntax *left = parse_unary(lexer, weakest);
    for (const struct infix *infix; (infix = infix_at(lexer)) && infix->precedence >= weakest;) {
        if (infix->precedence == BINDS_COMPARISON) {
            left = parse_comparisons(lexer, left);
            continue;
        }
        left = syntax_wrap(lexer, SYNTAX_BINARY, here(lexer), left);
        left->name = infix->name;
        lexer_next(lexer);
        /* `**` groups to the right, and its exponent may have a sign. */
        syntax_add(lexer, left, parse_operators(lexer, MIN(infix->precedence + 1, BINDS_SIGN)));
    }
    lexer->nesting--;
    return left;
}

static struct syntax *parse_lambda(struct lexer *lexer, const char *at)
{
    struct syntax *lambda = syntax_new(lexer, SYNTAX_LAMBDA, at);
    lambda->name = parse_parameter(lexer);
    lexer_expect(lexer, ":");
    limit_depth(lexer, ++lexer->nesting);
    syntax_add(lexer, lambda, parse_expression(lexer));
    lexer->nesting--;
    return lambda;
}

struct syntax *parse_expression(struct lexer *lexer)
{
    const char *start = here(lexer);
    if (lexer_accept(lexer, "lambda"))
        return parse_lambda(lexer, start);
    struct syntax *value = parse_operators(lexer, BINDS_OR);
    const char *at = here(lexer);
    if (!lexer_accept(lexer, "if"))
        return value;
    struct syntax *choice = syntax_wrap(lexer, SYNTAX_IF, at, value);
    syntax_add(lexer, choice, parse_operators(lexer, BINDS_OR));
    lexer_expect(lexer, "else");
    lexer->nesting++;
    syntax_add(lexer, choice, parse_expression(lexer));
    lexer->nesting--;
    return choice;
}

struct syntax *parse_expressions(struct lexer *lexer)
{
    return parse_bare_tuple(lexer, parse_expression);
}
