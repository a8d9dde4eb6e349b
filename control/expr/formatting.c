/* f-strings, str.format() and `%`. Templates are constant, so each becomes a concatenation. */
#include <ctype.h>

#include "control/expr/functions.h"
#include "control/expr/literal.h"

static Expr *apply_spec(struct checker *checker, const char *at, Expr *value, FormatSpec *spec)
{
    char letter = (char)spec->presentation;
    bool suits = letter == 's'             ? may_be(value, KIND__STRING)
                 : !letter                 ? may_be(value, KIND__STRING) || may_be_number(value)
                 : strchr("bdoxX", letter) ? may_be(value, KIND__INT) || may_be(value, KIND__BOOL)
                                           : may_be_number(value);
    if (!suits)
        return REFUSE(checker, at, "this format does not apply to %s. Convert the value first.",
                      python_type(value->type));
    Expr *formatted =
        expr_call(checker->arena, "format", type_new(checker->arena, KIND__STRING), ARGS(value));
    formatted->format = spec;
    return formatted;
}

/* `conversion` is 'r', 's' or 0, and `spec` what follows the colon. */
static Expr *format_value(struct checker *checker, const char *at, Expr *value, char conversion,
                          struct str spec)
{
    struct arena *arena = checker->arena;
    const Type *string = type_new(arena, KIND__STRING);
    if (conversion == 'r')
        value = expr_call(arena, "repr", string, ARGS(value));
    else if (conversion || !spec.len)
        value = expr_str(arena, value);
    if (!spec.len)
        return value;
    const char *if_none = "unsupported format string passed to NoneType.__format__";
    bool is_time =
        value->type->logical == LOGICAL__DATETIME || value->type->logical == LOGICAL__DATE;
    /* A column of None would perhaps have held times. */
    if (is_time || expr_kind(value) == KIND__NULL)
        return expr_reject_none(
            arena,
            expr_call(arena, "moment.strftime", string, ARGS(value, expr_string(arena, spec))), 0,
            if_none);
    return apply_spec(checker, at, value, literal_format(checker->source, at, spec));
}

Expr *check_field(struct checker *checker, const struct syntax *syntax)
{
    Expr *text = format_value(checker, syntax->at, check(checker, syntax->args[0]),
                              syntax->conversion, syntax->format);
    return expr_widen(checker->arena, text, type_new(checker->arena, KIND__STRING));
}

Expr *compile_format_function(const struct invocation *call)
{
    if (call->count > 1 && !expr_is_literal(call->args[1], KIND__STRING))
        return REFUSE(call->checker, call->at, "the format must be constant.");
    return format_value(call->checker, call->at, call->args[0], 0,
                        call->count > 1 ? expr_literal_text(call->args[1]) : STR_EMPTY);
}

Expr *compile_in_base(const struct invocation *call)
{
    const char *name = call->function->name;
    return format_value(call->checker, call->at, call->args[0], 0,
                        name[0] == 'h'   ? STR("#x")
                        : name[0] == 'o' ? STR("#o")
                                         : STR("#b"));
}

/* A template that is being read, and the pieces of its result. */
struct template
{
    struct checker *checker;
    const char *at;
    const char *next; /* in text that ends in NUL */
    const char *end;
    Expr **pieces;
    size_t count;
};

static struct template template_of(struct checker *checker, const char *at, const Expr *text)
{
    struct str body = STR_EMPTY;
    if (expr_is_literal(text, KIND__STRING))
        body = expr_literal_text(text);
    else
        source_refuse(checker->source, at, "the text with the format must be constant.");
    return (struct template){checker, at, body.ptr, .end = body.ptr + body.len};
}

static void add_piece(struct template *t, Expr *piece)
{
    struct arena *arena = t->checker->arena;
    ARENA_PUSH(arena, t->pieces, t->count, expr_widen(arena, piece, type_new(arena, KIND__STRING)));
}

/* Copies the text up to one of `marks` that is not doubled. Returns whether there is one. */
static bool next_mark(struct template *t, const char *marks)
{
    for (;;) {
        const char *mark = t->next;
        while (mark < t->end && (!*mark || !strchr(marks, *mark)))
            mark++;
        bool doubled = mark < t->end && mark[1] == mark[0];
        if (mark + doubled > t->next || !t->count)
            add_piece(t, expr_string(t->checker->arena, str_between(t->next, mark + doubled)));
        t->next = mark + 2 * doubled;
        if (!doubled)
            return mark < t->end && !error_is_set(&t->checker->source->error);
    }
}

static struct str take_until(struct template *t, const char *stops)
{
    struct str taken = {t->next, strcspn(t->next, stops)};
    t->next += taken.len;
    return taken;
}

static bool take(struct template *t, char c)
{
    bool found = *t->next == c;
    t->next += found;
    return found;
}

/* The arguments of format(), each computed once. */
struct fillings {
    struct binding *values;
    const char **names; /* of each: its keyword, or its number */
    size_t count;
    size_t automatic; /* how many {} there have been */
    bool numbered;
};

static Expr *take_filling(struct template *t, struct fillings *fillings)
{
    struct arena *arena = t->checker->arena;
    struct str written = take_until(t, "!:{}");
    const char *name = written.len ? arena_string(arena, written)
                                   : arena_printf(arena, "%zu", fillings->automatic++);
    fillings->numbered |= written.len && isdigit((uint8_t)*name);
    if (fillings->numbered && fillings->automatic)
        return REFUSE(t->checker, t->at, "number all of the format's fields, or none.");
    for (size_t i = 0; i < fillings->count; i++)
        if (strcmp(fillings->names[i], name) == 0)
            return fillings->values[i].variable;
    return REFUSE(t->checker, t->at, "format() is given no argument for {%s}.", name);
}

Expr *compile_format_method(const struct invocation *call)
{
    struct checker *checker = call->checker;
    struct arena *arena = checker->arena;
    struct fillings fillings = {ARENA_ARRAY(arena, struct binding, call->syntax->count),
                                ARENA_ARRAY(arena, const char *, call->syntax->count),
                                .count = call->syntax->count - 1};
    for (size_t i = 0; i < fillings.count; i++) {
        const struct syntax *arg = call->syntax->args[1 + i];
        bool is_named = arg->kind == SYNTAX_KEYWORD;
        fillings.names[i] = is_named ? arg->name : arena_printf(arena, "%zu", i);
        fillings.values[i] =
            binding_open(checker, is_named ? check(checker, arg->args[0]) : call->args[1 + i]);
    }

    struct template t = template_of(checker, call->at, call->args[0]);
    while (next_mark(&t, "{}")) {
        if (!take(&t, '{'))
            return REFUSE(checker, call->at, "a format spells a lone '}' as '}}'.");
        Expr *value = take_filling(&t, &fillings);
        char conversion = !take(&t, '!') ? '\0' : take(&t, 'r') ? 'r' : take(&t, 's') ? 's' : '?';
        struct str spec = take(&t, ':') ? take_until(&t, "{}") : STR_EMPTY;
        if (conversion == '?' || !take(&t, '}'))
            return REFUSE(checker, call->at,
                          "a field of a format looks like {}, {0!r} or {name:.2f}.");
        add_piece(&t, format_value(checker, call->at, value, conversion, spec));
    }
    Expr *result = expr_concatenate(arena, t.pieces[0]->type, t.pieces, t.count);
    for (size_t i = fillings.count; i--;)
        result = binding_close(checker, fillings.values[i], result);
    return result;
}

/* The rest of a conversion such as %-8.2f, by way of the format that means the same. */
static Expr *take_conversion(struct template *t, Expr *value)
{
    struct checker *checker = t->checker;
    struct arena *arena = checker->arena;
    const char *flags = arena_string(arena, (struct str){t->next, strspn(t->next, "-+ #0")});
    struct str size = {t->next + strlen(flags), strspn(t->next + strlen(flags), "0123456789.")};
    char letter = size.ptr[size.len];
    bool is_whole = letter && strchr("dioxX", letter);
    if (!letter || !strchr("dioxXeEfFgGrs", letter) ||
        (is_whole && memchr(size.ptr, '.', size.len)))
        return REFUSE(checker, t->at,
                      "this conversion is not supported. These are, for example: %%s, %%r, %%5d, "
                      "%%02x, %%.2f and %%%%.");
    t->next = size.ptr + size.len + 1;

    bool to_left = strchr(flags, '-');
    if (letter == 'r' || letter == 's') {
        const char *spec =
            size.len ? arena_printf(arena, "%c%.*s", to_left ? '<' : '>', STR_ARGS(size)) : "";
        return format_value(checker, t->at, value, letter, str_of(spec));
    }
    bool is_decimal = letter == 'd' || letter == 'i';
    if (is_decimal && (expr_kind(value) == KIND__FLOAT || expr_kind(value) == KIND__JSON))
        value = expr_call(arena, "math.trunc", type_new(arena, KIND__INT), ARGS(value));
    const char *spec = arena_printf(arena, "%s%s%s%s%.*s%c", to_left ? "<" : "",
                                    strchr(flags, '+')   ? "+"
                                    : strchr(flags, ' ') ? " "
                                                         : "",
                                    strchr(flags, '#') && !is_decimal ? "#" : "",
                                    strchr(flags, '0') && !to_left ? "0" : "", STR_ARGS(size),
                                    is_decimal ? 'd' : letter);
    return format_value(checker, t->at, value, 0, str_of(spec));
}

static size_t count_conversions(const struct template *t)
{
    size_t count = 0;
    for (const char *p = t->next; p < t->end; p++)
        if (*p == '%')
            count += *++p != '%';
    return count;
}

Expr *check_percent(struct checker *checker, const struct syntax *syntax, Expr *text)
{
    struct arena *arena = checker->arena;
    const struct syntax *right = syntax->args[1];
    struct template t = template_of(checker, syntax->at, text);
    size_t wanted = count_conversions(&t), used = 0;
    bool is_tuple = right->kind == SYNTAX_LIST && right->at[0] != '[';
    Expr **listed = is_tuple ? check_args(checker, right, 0) : NULL;
    struct binding operand =
        binding_open(checker, is_tuple ? expr_none(arena) : check(checker, right));
    /* Tuples are lists, so only the template can tell whether a list is one value or several. */
    bool is_spread = wanted > 1 && expr_kind(operand.value) == KIND__LIST;
    size_t given = is_tuple ? right->count : is_spread ? wanted : 1;
    bool by_name = false;

    while (next_mark(&t, "%") && take(&t, '%')) {
        Expr *value = operand.variable, *key = NULL;
        if (take(&t, '(')) {
            key = expr_string(arena, take_until(&t, ")"));
            by_name = take(&t, ')');
        } else if (used == given) {
            break;
        } else if (is_spread) {
            key = expr_int(arena, (int64_t)used++);
        } else {
            value = is_tuple ? listed[used] : value;
            used++;
        }
        add_piece(&t, take_conversion(&t, key ? item_of(checker, syntax->at, syntax->at, value, key)
                                              : value));
    }
    if (by_name ? used || is_tuple : wanted != given)
        return REFUSE(checker, syntax->at, "the format has %zu conversion%s, but is given %zu.",
                      wanted, wanted == 1 ? "" : "s", given);
    Expr *result = expr_concatenate(arena, text->type, t.pieces, t.count);
    if (is_spread) {
        Expr *fits = expr_unpacks(arena, operand.variable, wanted);
        result = expr_choose(arena, fits, result, expr_none(arena));
    }
    return binding_close(checker, operand, result);
}
