#include "control/expr/lexer.h"

#include <ctype.h>
#include <strings.h>
#include <utf8proc.h>

static const char *const long_symbols[] = {
    "===", "!==", "**=", "//=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "**",
    "//",  "<<",  ">>",  "<=",  ">=", "==", "!=", "<>", "&&", "||", "->", "=>"};

static const char *const keywords[] = {"and", "as", "def", "else",   "for",    "from",   "if",
                                       "in",  "is", "not", "import", "lambda", "return", "or"};

static const struct {
    const char *token;
    const char *advice;
} habits[] = {
    {"=", "To compare, write '=='."},
    {"===", "To compare, write '=='."},
    {"!==", "Write '!='."},
    {"<>", "Write '!='."},
    {"=>", "Write '>=' to compare, or 'lambda row: ...' for a function."},
    {"&&", "Write 'and'."},
    {"AND", "Write 'and'."},
    {"||", "Write 'or'."},
    {"OR", "Write 'or'."},
    {"!", "Write 'not'."},
    {"IN", "Write 'in'."},
    {"IS", "Write 'is None' or 'is not None'."},
    {"LIKE", "Use 'in', startswith() or endswith()."},
    {"?", "Write 'a if condition else b'."},
    {"$", "Name a field without '$'."},
    {"`", "Name a field without quotes, and put text in ' or \"."},
    {"for",
     "A 'for' can only be in a list comprehension, or in a generator such as any(x for x in xs)."},
    {"while", "Loops are not supported. Use a list comprehension."},
    {"try", "A row that raises is a dead letter; catch it with the step's `error_handling`."},
    {"**", "Arguments cannot be unpacked. Name each one."},
    {"def", "A def can only be the whole of a `callable`."},
    {"return", "Give only the expression."},
};

/* How many bytes of a name the character at `p` is: 0 for punctuation, of any script. */
static size_t name_character(const char *p)
{
    if (*p >= 0)
        return isalnum(*p) || *p == '_';
    int32_t c;
    size_t length = (size_t)utf8proc_iterate((const uint8_t *)p, -1, &c);
    utf8proc_category_t category = utf8proc_category(c);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL ? length : 0;
}

static const char *skip_space(const char *p, const char *end)
{
    while (p < end && (isspace((uint8_t)*p) || *p == '#' || (p[0] == '\\' && p[1] == '\n')))
        p = *p == '#' ? strchrnul(p, '\n') : p + 1;
    return MIN(p, end);
}

static bool has_line_break(const char *space, const char *end)
{
    for (const char *p = space; p < end && *p != '#'; p += 1 + (*p == '\\'))
        if (*p == '\n')
            return true;
    return memchr(space, '#', (size_t)(end - space));
}

/* Takes any letters too, so that `10s` is one bad number. */
static const char *scan_number(const char *p)
{
    bool is_hex = p[0] == '0' && tolower(p[1]) == 'x', has_point = false;
    for (;; p++) {
        bool signs_exponent = (*p == '+' || *p == '-') && tolower(p[-1]) == 'e' && !is_hex;
        if (*p == '.' && !has_point)
            has_point = true;
        else if (!isalnum((uint8_t)*p) && *p != '_' && !signs_exponent)
            return p;
    }
}

static bool read_prefix(struct token *token, struct str letters)
{
    static const char *const prefixes[] = {"", "r", "u", "b", "f", "br", "rb", "fr", "rf"};
    for (size_t i = 0; i < LENGTH_OF(prefixes); i++)
        if (strlen(prefixes[i]) == letters.len &&
            !strncasecmp(prefixes[i], letters.ptr, letters.len)) {
            token->is_raw = strchr(prefixes[i], 'r');
            token->is_bytes = strchr(prefixes[i], 'b');
            token->is_formatted = strchr(prefixes[i], 'f');
            return true;
        }
    return false;
}

static const char *scan_string(struct lexer *lexer, const char *start, const char *end)
{
    struct str quote = {start, start[1] == start[0] && start[2] == start[0] ? 3 : 1};
    for (const char *p = start + quote.len; p < end && (*p != '\n' || quote.len == 3); p++) {
        if (str_starts_with(str_between(p, end), quote)) {
            lexer->token.body = str_between(start + quote.len, p);
            return p + quote.len;
        }
        p += *p == '\\';
    }
    source_refuse(lexer->source, start, "this string has no closing %.*s.", STR_ARGS(quote));
    return end;
}

static const char *scan_symbol(struct str rest)
{
    for (size_t i = 0; i < LENGTH_OF(long_symbols); i++)
        if (str_starts_with(rest, str_of(long_symbols[i])))
            return rest.ptr + strlen(long_symbols[i]);
    size_t length = 1;
    while (length < rest.len && (rest.ptr[length] & 0xc0) == 0x80)
        length++;
    return rest.ptr + length;
}

void lexer_next(struct lexer *lexer)
{
    const char *end = lexer->rest.ptr + lexer->rest.len;
    const char *start = skip_space(lexer->rest.ptr, end), *p = start;
    struct token *token = &lexer->token;
    *token = (struct token){.kind = TOKEN_END, .text = {start, 0}};
    if (start == end || error_is_set(&lexer->source->error))
        return;
    if (lexer->sees_lines && !lexer->open_brackets && has_line_break(lexer->rest.ptr, start)) {
        token->kind = TOKEN_NEWLINE;
        lexer->rest = str_between(start, end);
        return;
    }
    lexer->open_brackets += !!strchr("([{", *p) - !!strchr(")]}", *p);

    if (isdigit((uint8_t)p[*p == '.'])) {
        token->kind = TOKEN_NUMBER;
        p = scan_number(p);
    } else {
        while (name_character(p))
            p += name_character(p);
        token->kind = p > start ? TOKEN_NAME : TOKEN_SYMBOL;
        if (p < end && (*p == '\'' || *p == '"') && read_prefix(token, str_between(start, p))) {
            p = scan_string(lexer, p, end);
            token->kind = token->body.ptr ? TOKEN_STRING : TOKEN_END;
        } else if (p == start) {
            p = scan_symbol(str_between(start, end));
        }
    }
    token->text = str_between(start, p);
    lexer->rest = str_between(p, end);
}

bool lexer_at(const struct lexer *lexer, const char *text)
{
    return str_equal(lexer->token.text, str_of(text));
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
    bool found = lexer_at(lexer, text);
    if (found)
        lexer_next(lexer);
    return found;
}

void lexer_expect(struct lexer *lexer, const char *text)
{
    if (!lexer_accept(lexer, text))
        lexer_refuse(lexer, arena_printf(lexer->source->arena, "'%s'", text));
}

static bool at_name(const struct lexer *lexer)
{
    for (size_t i = 0; i < LENGTH_OF(keywords); i++)
        if (lexer_at(lexer, keywords[i]))
            return false;
    return lexer->token.kind == TOKEN_NAME;
}

const char *lexer_name(struct lexer *lexer)
{
    const char *name = arena_string(lexer->source->arena, lexer->token.text);
    if (at_name(lexer))
        lexer_next(lexer);
    else
        lexer_refuse(lexer, "a name or a value");
    return name;
}

void lexer_refuse(struct lexer *lexer, const char *expected)
{
    struct str text = lexer->token.text;
    const char *advice = at_name(lexer) ? "If this is meant as text, put it in quotes." : "";
    for (size_t i = 0; i < LENGTH_OF(habits); i++)
        if (lexer_at(lexer, habits[i].token))
            advice = habits[i].advice;
    if (lexer->token.kind == TOKEN_END)
        source_refuse(lexer->source, text.ptr, "expected %s, but the expression ends.", expected);
    else if (lexer->token.kind == TOKEN_NEWLINE)
        source_refuse(lexer->source, text.ptr, "expected %s, but the line before ends.", expected);
    else
        source_refuse(lexer->source, text.ptr, "expected %s, not '%.*s'.%s%s", expected,
                      STR_ARGS(text), *advice ? " " : "", advice);
    lexer_next(lexer);
}
