#include "control/expr/compile.h"

#include "control/expr/check.h"

Expr *expr_compile(struct arena *arena, const Type *row, const char *text, enum expr_form form,
                   struct error *error)
{
    struct source source = {arena, .text = str_of(arena_string(arena, str_of(text)))};
    if (utf8_valid_prefix(source.text) < source.text.len) {
        error_set(error, "the expression is not valid UTF-8.");
        return NULL;
    }
    struct script script = parse_script(&source, form);
    Expr *expr = NULL;
    if (!error_is_set(&source.error)) {
        struct checker checker = {arena, &source, &script, .row = row};
        check_imports(&checker);
        expr = check_maybe_text(&checker, script.body);
    }
    if (!error_is_set(&source.error))
        return expr;
    error_set(error, "%s", source.error.message);
    return NULL;
}
