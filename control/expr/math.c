/* Python's `math`. */
#include <math.h>

#include "control/expr/functions.h"

static const struct function functions[] = {
    {"acos", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"asin", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"atan", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"atan2", {TAKES_FLOAT, TAKES_FLOAT}, .result = KIND__FLOAT},
    {"ceil", {TAKES_NUMBER}, .result = KIND__INT},
    {"copysign", {TAKES_FLOAT, TAKES_FLOAT}, .result = KIND__FLOAT},
    {"cos", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"degrees", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"exp", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"fabs", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"floor", {TAKES_NUMBER}, .result = KIND__INT},
    {"fmod", {TAKES_FLOAT, TAKES_FLOAT}, .result = KIND__FLOAT},
    {"hypot", {TAKES_FLOAT, TAKES_FLOAT}, .result = KIND__FLOAT},
    {"isfinite", {TAKES_FLOAT}, .result = KIND__BOOL},
    {"isinf", {TAKES_FLOAT}, .result = KIND__BOOL},
    {"isnan", {TAKES_FLOAT}, .result = KIND__BOOL},
    {"log", {TAKES_FLOAT, TAKES_FLOAT}, .result = KIND__FLOAT, .optional = 1},
    {"log10", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"log2", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"pow", {TAKES_FLOAT, TAKES_FLOAT}, .result = KIND__FLOAT},
    {"radians", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"sin", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"sqrt", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"tan", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"tanh", {TAKES_FLOAT}, .result = KIND__FLOAT},
    {"trunc", {TAKES_NUMBER}, .result = KIND__INT},
    {0},
};

static const struct constant constants[] = {
    {"e", .value = M_E},   {"inf", .value = INFINITY}, {"nan", .value = NAN},
    {"pi", .value = M_PI}, {"tau", .value = 2 * M_PI}, {0},
};

const struct library math_module = {"math", "math.", .is_module = true, functions,
                                    .constants = constants};
