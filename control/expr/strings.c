/* The methods of str and bytes. */
#include "control/expr/functions.h"

static Expr *compile_affix(const struct invocation *call)
{
    const Expr *affix = call->args[1];
    if (!may_be(affix, expr_kind(call->args[0])) && !may_be(affix, KIND__LIST))
        return REFUSE(call->checker, call->at, "%s() takes %s, or a tuple of them, not %s.",
                      call->function->name, call->library->name, python_type(affix->type));
    return invoke(call, type_new(call->checker->arena, KIND__BOOL));
}

static const struct function of_str[] = {
    {"capitalize", {TAKES_STR}, .result = KIND__STRING},
    {"casefold", {TAKES_STR}, .result = KIND__STRING},
    {"count", {TAKES_STR, TAKES_STR}, .result = KIND__INT},
    {"encode", {TAKES_STR, TAKES_UTF8}, KIND__BYTES, .optional = 1, .keywords = "encoding"},
    {"endswith", {TAKES_STR, TAKES_VALUE}, .compile = compile_affix},
    {"find", {TAKES_STR, TAKES_STR}, .result = KIND__INT},
    {"format",
     {TAKES_STR, TAKES_ANY},
     .optional = 1,
     .variadic = true,
     .options = "*",
     .compile = compile_format_method},
    {"index", {TAKES_STR, TAKES_STR}, .result = KIND__INT},
    {"isalnum", {TAKES_STR}, .result = KIND__BOOL},
    {"isalpha", {TAKES_STR}, .result = KIND__BOOL},
    {"isascii", {TAKES_STR}, .result = KIND__BOOL},
    {"isdecimal", {TAKES_STR}, .result = KIND__BOOL},
    {"isdigit", {TAKES_STR}, .result = KIND__BOOL},
    {"islower", {TAKES_STR}, .result = KIND__BOOL},
    {"isnumeric", {TAKES_STR}, .result = KIND__BOOL},
    {"isspace", {TAKES_STR}, .result = KIND__BOOL},
    {"isupper", {TAKES_STR}, .result = KIND__BOOL},
    {"join", {TAKES_STR, TAKES_LIST}, .result = KIND__STRING},
    {"ljust", {TAKES_STR, TAKES_INT, TAKES_STR}, .result = KIND__STRING, .optional = 1},
    {"lower", {TAKES_STR}, .result = KIND__STRING},
    {"lstrip", {TAKES_STR, TAKES_STR_OR_NONE}, .result = KIND__STRING, .optional = 1},
    {"partition", {TAKES_STR, TAKES_STR}, .result = KIND__LIST},
    {"removeprefix", {TAKES_STR, TAKES_STR}, .result = KIND__STRING},
    {"removesuffix", {TAKES_STR, TAKES_STR}, .result = KIND__STRING},
    {"replace", {TAKES_STR, TAKES_STR, TAKES_STR, TAKES_INT}, KIND__STRING, .optional = 1},
    {"rfind", {TAKES_STR, TAKES_STR}, .result = KIND__INT},
    {"rindex", {TAKES_STR, TAKES_STR}, .result = KIND__INT},
    {"rjust", {TAKES_STR, TAKES_INT, TAKES_STR}, .result = KIND__STRING, .optional = 1},
    {"rpartition", {TAKES_STR, TAKES_STR}, .result = KIND__LIST},
    {"rsplit",
     {TAKES_STR, TAKES_STR_OR_NONE, TAKES_INT},
     KIND__LIST,
     .optional = 2,
     .keywords = "sep maxsplit"},
    {"rstrip", {TAKES_STR, TAKES_STR_OR_NONE}, .result = KIND__STRING, .optional = 1},
    {"split",
     {TAKES_STR, TAKES_STR_OR_NONE, TAKES_INT},
     KIND__LIST,
     .optional = 2,
     .keywords = "sep maxsplit"},
    {"splitlines", {TAKES_STR, TAKES_INT}, KIND__LIST, .optional = 1, .keywords = "keepends"},
    {"startswith", {TAKES_STR, TAKES_VALUE}, .compile = compile_affix},
    {"strip", {TAKES_STR, TAKES_STR_OR_NONE}, .result = KIND__STRING, .optional = 1},
    {"title", {TAKES_STR}, .result = KIND__STRING},
    {"upper", {TAKES_STR}, .result = KIND__STRING},
    {"zfill", {TAKES_STR, TAKES_INT}, .result = KIND__STRING},
    {0},
};

static const struct function of_bytes[] = {
    {"decode", {TAKES_BYTES, TAKES_UTF8}, KIND__STRING, .optional = 1, .keywords = "encoding"},
    {"endswith", {TAKES_BYTES, TAKES_VALUE}, .compile = compile_affix},
    {"hex", {TAKES_BYTES}, .result = KIND__STRING},
    {"startswith", {TAKES_BYTES, TAKES_VALUE}, .compile = compile_affix},
    {0},
};

const struct library str_methods = {"str", .functions = of_str};
const struct library bytes_methods = {"bytes", .functions = of_bytes};
