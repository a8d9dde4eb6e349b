#include "control/transforms/destination.h"

#include <ctype.h>

#include "dataplane/data/window.h"

struct template
{
    struct planning *p;
    FileSink *sink;
    Operator *encode;
    const struct node *at;
};

static void add_part(struct template *t, NamePartKind kind, struct str text)
{
    NamePart *part = PLAN_NEW(t->p->arena, NamePart, name_part);
    part->kind = kind;
    part->text = arena_string(t->p->arena, text);
    ARENA_PUSH(t->p->arena, t->sink->parts, t->sink->n_parts, part);
}

/* Each directive becomes a part of a fixed width, so what stands beside it is never ambiguous. */
static void add_window_time(struct template *t, NamePartKind kind, const char *format)
{
    if (windows_are_global(t->sink->windowing))
        config_fail(&t->p->config, t->at,
                    "`path` names a window's time, but the rows are in the global window. Put a "
                    "WindowInto before this step.");
    for (const char *c = format; *c; c++) {
        if (*c != '%')
            add_part(t, NAME_PART_KIND__NAME_TEXT, (struct str){c, 1});
        else if (c[1] && strchr("YmdjHMS", *++c))
            add_part(t, kind, *c == 'Y' ? STR("%4Y") : (struct str){c - 1, 2});
        else
            config_fail(&t->p->config, t->at,
                        "a time in `path` is made of %%Y, %%m, %%d, %%j, %%H, %%M and %%S, as in "
                        "{window_start:%%Y/%%m/%%d}.");
    }
}

static void add_value(struct template *t, const char *code)
{
    struct planning *p = t->p;
    const Type *row = t->encode->encode->row;
    int field = type_find_field(row, code);
    struct error cause = {0};
    Expr *value = field >= 0 ? expr_column(p->arena, row, (size_t)field)
                             : expr_compile(p->arena, row, p->rows.shapeless ? "''" : code,
                                            EXPR_EXPRESSION, &cause);
    if (!value) {
        config_fail(&p->config, t->at, "in `path`: %s", cause.message);
        return;
    }
    value = expr_concrete(p->arena, value);
    Kind kind = value->type->kind;
    if (kind != KIND__STRING && kind != KIND__INT && kind != KIND__BOOL)
        config_fail(
            &p->config, t->at,
            "{%s} in `path` is %s, but a destination is chosen by a string, an integer or a "
            "boolean. Convert it, as in {str(%s)}.",
            code, type_describe(p->arena, value->type), code);
    ARENA_PUSH(p->arena, t->encode->exprs, t->encode->n_exprs, value);
    type_add_field(p->arena, t->encode->type, code, value->type);
    add_part(t, NAME_PART_KIND__NAME_VALUE, STR(""));
}

static void add_placeholder(struct template *t, char *text)
{
    size_t length = strcspn(text, ":");
    struct str name = {text, length};
    bool start = str_equal(name, STR("window_start")), end = str_equal(name, STR("window_end"));
    bool is_field = !text[length] && type_find_field(t->encode->encode->row, text) >= 0;
    if ((start || end) && !is_field)
        add_window_time(t,
                        start ? NAME_PART_KIND__NAME_WINDOW_START : NAME_PART_KIND__NAME_WINDOW_END,
                        text[length] ? text + length + 1 : "%Y-%m-%d");
    else
        add_value(t, text);
}

/* A value escapes the character that parts it from the next, so "a-b", "c" is not "a", "b-c". */
static void keep_values_apart(struct template *t)
{
    NamePart **parts = t->sink->parts;
    for (size_t i = 0, open = SIZE_MAX; i < t->sink->n_parts; i++) {
        if (parts[i]->kind == NAME_PART_KIND__NAME_TEXT && strchr(parts[i]->text, '/'))
            open = SIZE_MAX;
        if (parts[i]->kind != NAME_PART_KIND__NAME_VALUE)
            continue;
        if (open != SIZE_MAX) {
            const NamePart *next = parts[open + 1];
            if (next->kind != NAME_PART_KIND__NAME_TEXT || !ispunct((unsigned char)*next->text) ||
                *next->text == '%')
                config_fail(&t->p->config, t->at,
                            "two values in `path` could run together. Put a '/', '-' or '_' "
                            "straight after the first.");
            parts[open]->text = arena_printf(t->p->arena, "%c", *next->text);
        }
        open = i;
    }
}

bool plan_destination(struct planning *p, FileSink *sink, Operator *encode, const struct node *at)
{
    struct template t = {p, sink, encode, at};
    for (const char *rest = sink->prefix; *rest && config_ok(&p->config);) {
        const char *open = strchrnul(rest, '{'), *close = strchr(open, '}');
        if (open > rest)
            add_part(&t, NAME_PART_KIND__NAME_TEXT, str_between(rest, open));
        if (*open && !close)
            return config_fail(&p->config, at, "a '{' in `path` is never closed.");
        if (*open)
            add_placeholder(&t, arena_string(p->arena, str_between(open + 1, close)));
        rest = *open ? close + 1 : open;
    }
    const char *outline = "";
    for (size_t i = 0; i < sink->n_parts; i++)
        outline = arena_printf(
            p->arena, "%s%s", outline,
            sink->parts[i]->kind == NAME_PART_KIND__NAME_TEXT ? sink->parts[i]->text : "x");
    if (*outline == '/' || strstr(outline, "./") || strstr(outline, "//"))
        return config_fail(&p->config, at, "`path` cannot hold './', '../' or '//' after a '{'.");
    keep_values_apart(&t);
    return config_ok(&p->config);
}
