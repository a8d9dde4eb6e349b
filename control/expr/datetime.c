/* Python's `datetime`. */
#include "control/expr/functions.h"

#define DATE_PARTS TAKES_INT, TAKES_INT, TAKES_INT
#define TIME_PARTS TAKES_INT, TAKES_INT, TAKES_INT, TAKES_INT, TAKES_TIMEZONE
#define DATE_KEYWORDS "year month day"
#define DATETIME_KEYWORDS DATE_KEYWORDS " hour minute second microsecond tzinfo"
#define STRPTIME_DIRECTIVES "aAbBdfHIjmMpSyYzZ%"

static Expr *compile_from_timestamp(const struct invocation *call)
{
    struct arena *arena = call->checker->arena;
    Expr *seconds = call->args[0];
    if (expr_kind(seconds) == KIND__JSON)
        seconds = expr_as_float(arena, seconds);
    Expr *time = expr_call(arena, "event_time", type_new(arena, KIND__INT), ARGS(seconds));
    call->args[0] = expr_reject_none(arena, time, 0, "the timestamp is None");
    return expr_call(arena, "moment.of_event_time", declared_result(call), call->args, call->count);
}

static Expr *compile_strptime(const struct invocation *call)
{
    const Expr *format = call->args[1];
    const char *p = expr_is_literal(format, KIND__STRING) ? expr_literal_text(format).ptr : "";
    for (; (p = strchr(p, '%')); p += 2)
        if (!p[1] || !strchr(STRPTIME_DIRECTIVES, p[1]))
            return REFUSE(call->checker, call->at,
                          "the format has a directive that strptime() does not support. These "
                          "letters can follow '%%': %s",
                          STRPTIME_DIRECTIVES);
    return invoke(call, declared_result(call));
}

static const struct function functions[] = {
    {"date", {DATE_PARTS}, .logical = LOGICAL__DATE, .keywords = DATE_KEYWORDS},
    {"date.fromisoformat", {TAKES_STR}, .logical = LOGICAL__DATE},
    {"date.fromtimestamp",
     {TAKES_NUMBER},
     .logical = LOGICAL__DATE,
     .compile = compile_from_timestamp},
    {"datetime",
     {DATE_PARTS, TIME_PARTS},
     .logical = LOGICAL__DATETIME,
     .optional = 5,
     .keywords = DATETIME_KEYWORDS},
    {"datetime.fromisoformat", {TAKES_STR}, .logical = LOGICAL__DATETIME},
    {"datetime.fromtimestamp",
     {TAKES_NUMBER, TAKES_TIMEZONE},
     .logical = LOGICAL__DATETIME,
     .optional = 1,
     .keywords = "timestamp tz",
     .compile = compile_from_timestamp},
    {"datetime.strptime",
     {TAKES_STR, TAKES_STR},
     .logical = LOGICAL__DATETIME,
     .compile = compile_strptime},
    {"datetime.utcfromtimestamp",
     {TAKES_NUMBER},
     .logical = LOGICAL__DATETIME,
     .compile = compile_from_timestamp},
    {"timedelta",
     {TAKES_NUMBER, TAKES_NUMBER, TAKES_NUMBER, TAKES_NUMBER, TAKES_NUMBER, TAKES_NUMBER,
      TAKES_NUMBER},
     .logical = LOGICAL__TIMEDELTA,
     .optional = 7,
     .keywords = "days seconds microseconds milliseconds minutes hours weeks"},
    {"timezone", {TAKES_TIMEDELTA}, .logical = LOGICAL__TIMEZONE, .keywords = "offset"},
    {0},
};

static const struct constant constants[] = {
    {"timezone.utc", 0, .is_int = true, LOGICAL__TIMEZONE},
    {"UTC", 0, .is_int = true, LOGICAL__TIMEZONE},
    {0},
};

static const struct function of_date[] = {
    {"day", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"isoformat", {TAKES_VALUE}, .result = KIND__STRING},
    {"isoweekday", {TAKES_VALUE}, .result = KIND__INT},
    {"month", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"replace",
     {TAKES_VALUE, DATE_PARTS},
     .logical = LOGICAL__DATE,
     .optional = 3,
     .keywords = DATE_KEYWORDS},
    {"strftime", {TAKES_VALUE, TAKES_STR}, KIND__STRING, .keywords = "format"},
    {"toordinal", {TAKES_VALUE}, .result = KIND__INT},
    {"weekday", {TAKES_VALUE}, .result = KIND__INT},
    {"year", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {0},
};

static const struct function of_datetime[] = {
    {"astimezone",
     {TAKES_VALUE, TAKES_TIMEZONE},
     .logical = LOGICAL__DATETIME,
     .optional = 1,
     .keywords = "tz"},
    {"date", {TAKES_VALUE}, .logical = LOGICAL__DATE},
    {"hour", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"isoformat",
     {TAKES_VALUE, TAKES_STR, TAKES_STR},
     KIND__STRING,
     .optional = 2,
     .keywords = "sep timespec"},
    {"microsecond", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"minute", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"replace",
     {TAKES_VALUE, DATE_PARTS, TIME_PARTS},
     .logical = LOGICAL__DATETIME,
     .optional = 8,
     .keywords = DATETIME_KEYWORDS},
    {"second", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"timestamp", {TAKES_VALUE}, .result = KIND__FLOAT},
    {"tzinfo", {TAKES_VALUE}, .logical = LOGICAL__TIMEZONE, .is_property = true},
    {"utcoffset", {TAKES_VALUE}, .logical = LOGICAL__TIMEDELTA},
    {0},
};

static const struct function of_timedelta[] = {
    {"days", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"microseconds", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"seconds", {TAKES_VALUE}, KIND__INT, .is_property = true},
    {"total_seconds", {TAKES_VALUE}, .result = KIND__FLOAT},
    {0},
};

const struct library datetime_module = {"datetime", "datetime.", .is_module = true, functions,
                                        .constants = constants};
const struct library date_methods = {"date", "moment.", .functions = of_date};
const struct library datetime_methods = {"datetime", "moment.", .functions = of_datetime,
                                         .base = &date_methods};
const struct library timedelta_methods = {"timedelta", "timedelta.", .functions = of_timedelta};

/* What stands for a number, or a mixed value, among the logical types. */
#define NUMBER LOGICAL__ONLY_ITS_KIND

static const struct time_operator operators[] = {
    {LOGICAL__DATETIME, "+", LOGICAL__TIMEDELTA, LOGICAL__DATETIME, "moment.later"},
    {LOGICAL__TIMEDELTA, "+", LOGICAL__DATETIME, LOGICAL__DATETIME, "moment.later"},
    {LOGICAL__DATETIME, "-", LOGICAL__TIMEDELTA, LOGICAL__DATETIME, "moment.earlier"},
    {LOGICAL__DATETIME, "-", LOGICAL__DATETIME, LOGICAL__TIMEDELTA, "moment.difference"},
    {LOGICAL__DATE, "+", LOGICAL__TIMEDELTA, LOGICAL__DATE, "moment.later"},
    {LOGICAL__TIMEDELTA, "+", LOGICAL__DATE, LOGICAL__DATE, "moment.later"},
    {LOGICAL__DATE, "-", LOGICAL__TIMEDELTA, LOGICAL__DATE, "moment.earlier"},
    {LOGICAL__DATE, "-", LOGICAL__DATE, LOGICAL__TIMEDELTA, "moment.difference"},
    {LOGICAL__TIMEDELTA, "*", NUMBER, LOGICAL__TIMEDELTA, "timedelta.multiply"},
    {NUMBER, "*", LOGICAL__TIMEDELTA, LOGICAL__TIMEDELTA, "timedelta.multiply"},
    {LOGICAL__TIMEDELTA, "/", NUMBER, LOGICAL__TIMEDELTA, "timedelta.divide"},
    {LOGICAL__TIMEDELTA, "+", LOGICAL__TIMEDELTA, LOGICAL__TIMEDELTA, NULL},
    {LOGICAL__TIMEDELTA, "-", LOGICAL__TIMEDELTA, LOGICAL__TIMEDELTA, NULL},
    {LOGICAL__TIMEDELTA, "%", LOGICAL__TIMEDELTA, LOGICAL__TIMEDELTA, NULL},
    {LOGICAL__TIMEDELTA, "/", LOGICAL__TIMEDELTA, NUMBER, NULL},
    {LOGICAL__TIMEDELTA, "//", LOGICAL__TIMEDELTA, NUMBER, NULL},
    {LOGICAL__TIMEDELTA, "//", NUMBER, LOGICAL__TIMEDELTA, NULL},
};

static bool is_operand(const Expr *expr, Logical wanted)
{
    return wanted == NUMBER ? may_be_number(expr) : expr->type->logical == wanted;
}

const struct time_operator *find_time_operator(const Expr *left, const char *name,
                                               const Expr *right)
{
    for (const struct time_operator *op = operators; op < operators + LENGTH_OF(operators); op++)
        if (strcmp(op->name, name) == 0 && is_operand(left, op->left) &&
            is_operand(right, op->right))
            return op;
    return NULL;
}
