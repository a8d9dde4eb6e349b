/* String literals, and the expressions inside f-strings. */
#include "control/expr/grammar.h"
#include "control/expr/literal.h"

static void add_text(struct lexer *lexer, struct syntax *joined, const char *start, const char *end)
{
    Expr *text = literal_string(lexer->source, &lexer->token, str_between(start, end));
    syntax_add(lexer, joined, syntax_literal(lexer, start, text));
}

/* `start` is just past the opening brace. Returns the place past the closing one. */
static const char *add_field(struct lexer *outer, struct syntax *joined, const char *start,
                             const char *end)
{
    struct lexer lexer = {outer->source, str_between(start, end), .nesting = outer->nesting};
    lexer_next(&lexer);
    struct syntax *field = syntax_new(&lexer, SYNTAX_FIELD, start);
    syntax_add(&lexer, field, parse_expression(&lexer));
    if (lexer_accept(&lexer, "=")) {
        add_text(outer, joined, start, lexer.token.text.ptr);
        field->conversion = lexer_at(&lexer, ":") ? '\0' : 'r';
    }
    if (lexer_accept(&lexer, "!")) {
        field->conversion = lexer_at(&lexer, "r") ? 'r' : 's';
        if (!lexer_accept(&lexer, "r") && !lexer_accept(&lexer, "s"))
            lexer_refuse(&lexer, "'r' or 's'");
    }
    syntax_add(outer, joined, field);

    /* What follows is not Python, so it must not be read as a token. */
    if (lexer_at(&lexer, "}"))
        return lexer.rest.ptr;
    const char *brace = memchr(lexer.rest.ptr, '}', lexer.rest.len);
    if (!lexer_at(&lexer, ":") || !brace) {
        lexer_refuse(&lexer, "'}'");
        return end;
    }
    field->format = str_between(lexer.rest.ptr, brace);
    if (memchr(field->format.ptr, '{', field->format.len))
        source_refuse(lexer.source, field->format.ptr, "a format must be constant.");
    return brace + 1;
}

static void add_formatted(struct lexer *lexer, struct syntax *joined)
{
    const char *p = lexer->token.body.ptr, *end = p + lexer->token.body.len;
    while (p < end) {
        const char *brace = MIN(p + strcspn(p, "{}"), end);
        bool doubled = brace + 1 < end && brace[1] == brace[0];
        if (brace + doubled > p)
            add_text(lexer, joined, p, brace + doubled);
        p = brace + 1 + doubled;
        if (brace == end || doubled)
            continue;
        if (*brace == '{')
            p = add_field(lexer, joined, p, end);
        else
            source_refuse(lexer->source, brace, "an f-string spells a lone '}' as '}}'.");
    }
}

struct syntax *parse_strings(struct lexer *lexer)
{
    struct token first = lexer->token;
    struct syntax *joined = syntax_new(lexer, SYNTAX_JOINED, first.text.ptr);
    for (; lexer->token.kind == TOKEN_STRING; lexer_next(lexer)) {
        struct str body = lexer->token.body;
        if (lexer->token.is_bytes != first.is_bytes)
            source_refuse(lexer->source, lexer->token.text.ptr, "bytes and text cannot be joined.");
        else if (lexer->token.is_formatted && body.len)
            add_formatted(lexer, joined);
        else
            add_text(lexer, joined, body.ptr, body.ptr + body.len);
    }
    return joined->count == 1 ? joined->args[0] : joined;
}
