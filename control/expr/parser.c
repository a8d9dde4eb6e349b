/* What may surround an expression: imports, and the head of a lambda or a def. */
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
    do {
        struct import import = {.at = lexer->token.text.ptr};
        const char *name = parse_dotted_name(lexer);
        import.module = from ? from : name;
        import.member = from ? name : NULL;
        import.alias = lexer_accept(lexer, "as") ? lexer_name(lexer) : name;
        ARENA_PUSH(lexer->source->arena, script->imports, script->import_count, import);
    } while (lexer_accept(lexer, ","));
    lexer_accept(lexer, ";");
}

static const char *parse_parameter(struct lexer *lexer)
{
    if (lexer->token.kind != TOKEN_NAME)
        lexer_refuse(lexer, "one parameter, for the row");
    const char *name = lexer_name(lexer);
    if (lexer_at(lexer, ","))
        source_refuse(lexer->source, lexer->token.text.ptr,
                      "a callable takes one parameter, the row.");
    return name;
}

/* Annotations and a docstring are read and forgotten. */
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
    lexer_expect(lexer, ":");
    if (lexer->token.kind == TOKEN_STRING)
        lexer_next(lexer);
    return row_name;
}

static void parse_imports(struct lexer *lexer, struct script *script)
{
    while (lexer_at(lexer, "import") || lexer_at(lexer, "from"))
        parse_import(lexer, script);
}

static void parse_callable_head(struct lexer *lexer, struct script *script)
{
    if (lexer_accept(lexer, "lambda")) {
        script->row_name = parse_parameter(lexer);
        lexer_expect(lexer, ":");
    } else if (lexer_accept(lexer, "def")) {
        script->row_name = parse_def_head(lexer);
        parse_imports(lexer, script);
        if (!lexer_accept(lexer, "return"))
            source_refuse(lexer->source, lexer->token.text.ptr,
                          "a def may only return an expression. For a choice, write "
                          "'return a if condition else b'.");
    } else {
        source_refuse(lexer->source, lexer->token.text.ptr,
                      "a callable is a lambda, such as 'lambda row: row.price * 2', or a def that "
                      "only returns.");
    }
}

struct script parse_script(struct source *source, enum expr_form form)
{
    struct lexer lexer = {.source = source, .rest = source->text};
    struct script script = {0};
    lexer_next(&lexer);
    parse_imports(&lexer, &script);
    if (form == EXPR_CALLABLE)
        parse_callable_head(&lexer, &script);
    script.body = parse_expression(&lexer);
    if (lexer.token.kind != TOKEN_END)
        lexer_refuse(&lexer, "an operator or the end of the expression");
    return script;
}
