#include "control/transforms/callable.h"

/* With no rows there is nothing to check against, and nothing will ever be evaluated. */
static Expr *placeholder(struct planning *p)
{
    return expr_compile(p->arena, p->rows.type, "None", EXPR_EXPRESSION, p->config.error);
}

static bool check_language(struct planning *p)
{
    const struct node *language = config_get(&p->config, "language");
    if (language && keys_include(KEYS("javascript", "java", "sql", "calcite"), language->text))
        return config_fail(&p->config, language,
                           "expressions cannot be in %s. Write them with `language: python`.",
                           language->text);
    config_choice(&p->config, "language", KEYS("python", "generic"), 0);
    return config_ok(&p->config);
}

Expr *callable_field(struct planning *p, const struct node *name)
{
    if (p->rows.shapeless)
        return placeholder(p);
    int index = type_find_field(p->rows.type, name->text);
    if (index >= 0)
        return expr_column(p->arena, p->rows.type, (size_t)index);
    config_fail(&p->config, name, "%s", type_unknown_field(p->arena, p->rows.type, name->text));
    return NULL;
}

static Expr *compile_text(struct planning *p, const struct node *code, enum expr_form form)
{
    if (!node_is_scalar(code)) {
        config_fail(&p->config, code, "YAML read this expression as %s. Put it in quotes.",
                    node_describe(p->arena, code));
        return NULL;
    }
    if (p->rows.shapeless || (form == EXPR_EXPRESSION && code->kind == NODE_STRING &&
                              type_find_field(p->rows.type, code->text) >= 0))
        return callable_field(p, code);
    const char *text = code->kind == NODE_NULL   ? "None"
                       : code->kind == NODE_BOOL ? (code->truth ? "True" : "False")
                                                 : code->text;
    struct error cause = {0};
    Expr *expr = expr_compile(p->arena, p->rows.type, text, form, &cause);
    if (!expr)
        config_fail(&p->config, code, "%s", cause.message);
    return expr;
}

Expr *callable_compile(struct planning *p, const struct node *setting)
{
    if (!setting || !check_language(p))
        return NULL;
    if (setting->kind != NODE_MAP)
        return compile_text(p, setting, EXPR_EXPRESSION);

    struct config config = config_within(&p->config, setting);
    const struct node *expression = config_get(&config, "expression");
    const struct node *callable = config_get(&config, "callable");
    if (!config_allow(&config, KEYS("expression", "callable")))
        return NULL;
    if (!expression == !callable) {
        config_fail(&config, NULL, "give either `expression` or `callable`.");
        return NULL;
    }
    return expression ? compile_text(p, expression, EXPR_EXPRESSION)
                      : compile_text(p, callable, EXPR_CALLABLE);
}
