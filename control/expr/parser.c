/* What may surround an expression: imports, and the statements of a callable. */
#include "control/expr/build.h"
#include "control/expr/grammar.h"

static const char *parse_dotted_name(struct lexer *lexer)
{
    const char *name = lexer_name(lexer);
    return lexer_accept(lexer, ".")
               ? arena_printf(lexer->source->arena, "%s.%s", name, lexer_name(lexer))
               : name;
}

static void parse_import(struct lexer *lexer, struct script *script)
{
    const char *from = lexer_accept(lexer, "from") ? parse_dotted_name(lexer) : NULL;
    lexer_expect(lexer, "import");
    bool in_parentheses = from && lexer_accept(lexer, "(");
    do {
        struct import import = {.at = lexer->token.text.ptr};
        const char *name = parse_dotted_name(lexer);
        import.module = from ? from : name;
        import.member = from ? name : NULL;
        import.alias = lexer_accept(lexer, "as") ? lexer_name(lexer) : name;
        ARENA_PUSH(lexer->source->arena, script->imports, script->import_count, import);
    } while (lexer_accept(lexer, ",") && !lexer_at(lexer, ")"));
    if (in_parentheses)
        lexer_expect(lexer, ")");
}

const char *parse_parameter(struct lexer *lexer)
{
    if (lexer->token.kind != TOKEN_NAME)
        lexer_refuse(lexer, "one parameter, for the row");
    const char *name = lexer_name(lexer);
    if (lexer_at(lexer, ","))
        source_refuse(lexer->source, lexer->token.text.ptr,
                      "a callable takes one parameter, the row.");
    return name;
}

/* Annotations are read and forgotten. */
static const char *parse_def_head(struct lexer *lexer)
{
    lexer_name(lexer);
    lexer_expect(lexer, "(");
    const char *row_name = parse_parameter(lexer);
    if (lexer_accept(lexer, ":"))
        parse_expression(lexer);
    lexer_expect(lexer, ")");
    if (lexer_accept(lexer, "->"))
        parse_expression(lexer);
    return row_name;
}

static bool at_import(const struct lexer *lexer)
{
    return lexer_at(lexer, "import") || lexer_at(lexer, "from");
}

/* The token's column, from 0. At a NEWLINE that is the indentation of the line to come. */
static size_t column_of(const struct lexer *lexer)
{
    const char *start = lexer->token.text.ptr;
    while (start > lexer->source->text.ptr && start[-1] != '\n')
        start--;
    return (size_t)(lexer->token.text.ptr - start);
}

/* Moves to the next line if it has this indentation and, unless that is NULL, this first word. */
static bool accept_line(struct lexer *lexer, size_t column, const char *word)
{
    if (lexer->token.kind != TOKEN_NEWLINE || column_of(lexer) != column)
        return false;
    struct lexer ahead = *lexer;
    lexer_next(&ahead);
    if (word && !lexer_accept(&ahead, word))
        return false;
    *lexer = ahead;
    return true;
}

static void parse_suite(struct lexer *lexer, struct script *script, size_t column,
                        struct syntax *block);

/* What follows `if` or `elif`. */
static struct syntax *parse_branch(struct lexer *lexer, struct script *script, size_t column)
{
    const char *at = lexer->token.text.ptr;
    limit_depth(lexer, ++lexer->nesting);
    struct syntax *branch = syntax_wrap(lexer, SYNTAX_BRANCH, at, parse_expression(lexer));
    struct syntax *yes = syntax_new(lexer, SYNTAX_BLOCK, at),
                  *no = syntax_new(lexer, SYNTAX_BLOCK, at);
    parse_suite(lexer, script, column, yes);
    if (accept_line(lexer, column, "elif"))
        syntax_add(lexer, no, parse_branch(lexer, script, column));
    else if (accept_line(lexer, column, "else"))
        parse_suite(lexer, script, column, no);
    lexer->nesting--;
    return syntax_add(lexer, syntax_add(lexer, branch, yes), no);
}

/* The exception's argument, or else its name. */
static struct syntax *parse_raised(struct lexer *lexer)
{
    struct syntax *raised = parse_expression(lexer);
    if (raised->kind == SYNTAX_CALL && raised->count == 2 &&
        raised->args[1]->kind != SYNTAX_KEYWORD)
        return raised->args[1];
    if (raised->kind == SYNTAX_CALL && raised->count == 1)
        raised = raised->args[0];
    if (raised->kind != SYNTAX_NAME)
        source_refuse(lexer->source, raised->at,
                      "raise an error with one message, as in ValueError('no price').");
    return syntax_literal(
        lexer, raised->at,
        expr_string(lexer->source->arena, str_of(raised->kind == SYNTAX_NAME ? raised->name : "")));
}

/* The operator of `+=` and its like, or NULL. */
static const char *accept_augmented(struct lexer *lexer)
{
    struct str text = lexer->token.text;
    if (lexer->token.kind != TOKEN_SYMBOL || !str_ends_with(text, STR("=")) ||
        !strchr("+-*/%&|^", text.ptr[0]))
        return NULL;
    lexer_next(lexer);
    return arena_string(lexer->source->arena, (struct str){text.ptr, text.len - 1});
}

/* What follows `first`, if that is the target of an assignment; otherwise NULL. */
static struct syntax *parse_assignment(struct lexer *lexer, struct syntax *first)
{
    const char *at = lexer->token.text.ptr, *augmented = accept_augmented(lexer);
    if (!augmented && first->kind == SYNTAX_NAME && lexer_accept(lexer, ":"))
        parse_expression(lexer);
    if (!augmented && !lexer_accept(lexer, "="))
        return NULL;
    struct syntax *value = parse_expressions(lexer);
    if (augmented) {
        value = syntax_add(lexer, syntax_wrap(lexer, SYNTAX_BINARY, at, first), value);
        value->name = augmented;
    }
    return syntax_add(lexer, syntax_wrap(lexer, SYNTAX_ASSIGN, first->at, first), value);
}

static bool at_statement_end(const struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_NEWLINE || lexer->token.kind == TOKEN_END ||
           lexer_at(lexer, ";");
}

/* NULL for one that computes nothing. */
static struct syntax *parse_statement(struct lexer *lexer, struct script *script)
{
    const char *at = lexer->token.text.ptr;
    size_t column = column_of(lexer);
    if (at_import(lexer)) {
        parse_import(lexer, script);
        return NULL;
    }
    if (lexer_accept(lexer, "pass"))
        return NULL;
    if (lexer_accept(lexer, "if"))
        return parse_branch(lexer, script, column);
    if (lexer_accept(lexer, "raise"))
        return syntax_wrap(lexer, SYNTAX_RAISE, at, parse_raised(lexer));
    if (lexer_accept(lexer, "return"))
        return syntax_wrap(lexer, SYNTAX_RETURN, at,
                           at_statement_end(lexer)
                               ? syntax_literal(lexer, at, expr_none(lexer->source->arena))
                               : parse_expressions(lexer));
    if (lexer_at(lexer, "try") || lexer_at(lexer, "while"))
        lexer_refuse(lexer, "a statement");
    struct syntax *first = parse_expressions(lexer), *assignment = parse_assignment(lexer, first);
    if (!assignment && first->kind != SYNTAX_LITERAL) /* such as a docstring */
        source_refuse(lexer->source, at,
                      "a def can only assign to names, choose with 'if', return and raise. Nothing "
                      "can be changed in place.");
    return assignment;
}

/* A colon, and the statements after it: on the same line, or indented past `column`. */
static void parse_suite(struct lexer *lexer, struct script *script, size_t column,
                        struct syntax *block)
{
    lexer_expect(lexer, ":");
    size_t inner = column_of(lexer);
    bool is_indented = inner > column && accept_line(lexer, inner, NULL);
    if (lexer->token.kind == TOKEN_NEWLINE)
        source_refuse(lexer->source, lexer->token.text.ptr, "this line must be indented.");
    do {
        struct syntax *statement = parse_statement(lexer, script);
        if (statement)
            syntax_add(lexer, block, statement);
        if (!at_statement_end(lexer))
            lexer_refuse(lexer, "an operator or the end of the line");
    } while ((lexer_accept(lexer, ";") && !at_statement_end(lexer)) ||
             (is_indented && accept_line(lexer, inner, NULL)));
    if (lexer->token.kind == TOKEN_NEWLINE && column_of(lexer) > column)
        source_refuse(lexer->source, lexer->token.text.ptr,
                      "this line's indentation matches no line before it.");
}

static void assign_row(struct lexer *lexer, struct script *script, const char *name)
{
    struct syntax *target = syntax_new(lexer, SYNTAX_NAME, script->body->at);
    script->row_name = target->name = name;
    struct syntax *assignment = syntax_wrap(lexer, SYNTAX_ASSIGN, target->at, target);
    syntax_add(lexer, script->body,
               syntax_add(lexer, assignment, syntax_new(lexer, SYNTAX_ROW, target->at)));
}

/* A line outside the function, or the function itself. Returns whether it was that. */
static bool parse_outer_statement(struct lexer *lexer, struct script *script)
{
    const char *at = lexer->token.text.ptr;
    size_t column = column_of(lexer);
    if (at_import(lexer)) {
        parse_import(lexer, script);
        return false;
    }
    if (lexer_accept(lexer, "def")) {
        assign_row(lexer, script, parse_def_head(lexer));
        parse_suite(lexer, script, column, script->body);
        if (lexer->token.kind == TOKEN_NEWLINE)
            source_refuse(lexer->source, lexer->token.text.ptr,
                          "a callable is one def, and nothing can follow it.");
        return true;
    }
    lexer->sees_lines = !lexer_at(lexer, "lambda");
    struct syntax *first = parse_expressions(lexer), *assignment = parse_assignment(lexer, first);
    if (assignment) {
        syntax_add(lexer, script->body, assignment);
        return false;
    }
    bool is_lambda = first->kind == SYNTAX_LAMBDA;
    assign_row(lexer, script, is_lambda ? first->name : "row");
    struct syntax *result =
        is_lambda ? first->args[0] : syntax_wrap(lexer, SYNTAX_NAMED_CALLABLE, at, first);
    syntax_add(lexer, script->body, syntax_wrap(lexer, SYNTAX_RETURN, at, result));
    return true;
}

static void parse_callable(struct lexer *lexer, struct script *script)
{
    script->body = syntax_new(lexer, SYNTAX_BLOCK, lexer->token.text.ptr);
    lexer->sees_lines = true;
    while (!parse_outer_statement(lexer, script)) {
        if (!lexer_accept(lexer, ";") && lexer->token.kind != TOKEN_NEWLINE)
            lexer_refuse(lexer, "a lambda or a def, on a new line");
        if (lexer->token.kind == TOKEN_NEWLINE)
            lexer_next(lexer);
    }
}

struct script parse_script(struct source *source, enum expr_form form)
{
    struct lexer lexer = {.source = source, .rest = source->text};
    struct script script = {0};
    lexer_next(&lexer);
    if (form == EXPR_CALLABLE) {
        parse_callable(&lexer, &script);
    } else {
        for (; at_import(&lexer); lexer_accept(&lexer, ";"))
            parse_import(&lexer, &script);
        script.body = parse_expression(&lexer);
    }
    if (lexer.token.kind != TOKEN_END)
        lexer_refuse(&lexer, "an operator or the end of the expression");
    return script;
}
