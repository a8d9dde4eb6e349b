#include "control/expr/source.h"

#define MESSAGE_BYTES 700
#define CONTEXT_BYTES 60

static int characters_between(const char *start, const char *end)
{
    int count = 0;
    for (const char *p = start; p < end; p++)
        count += (*p & 0xc0) != 0x80;
    return count;
}

void source_refuse(struct source *source, const char *at, const char *format, ...)
{
    if (error_is_set(&source->error))
        return;
    va_list args;
    va_start(args, format);
    struct str message = str_of(arena_vprintf(source->arena, format, args));
    va_end(args);

    const char *start = source->text.ptr;
    int line = 1;
    for (const char *p = start; p < at; p++)
        if (*p == '\n') {
            start = p + 1;
            line++;
        }
    struct str before = str_between(start, at);
    const char *shown =
        start + utf8_truncate(before, before.len - MIN(before.len, CONTEXT_BYTES)).len;
    struct str after = utf8_truncate(str_between(at, strchrnul(at, '\n')), CONTEXT_BYTES);
    error_set(&source->error, "%.*s\n    %.*s%.*s\n    %*s^ %scolumn %d",
              STR_ARGS(utf8_truncate(message, MESSAGE_BYTES)), STR_ARGS(str_between(shown, at)),
              STR_ARGS(after), characters_between(shown, at), "",
              line > 1 ? arena_printf(source->arena, "line %d, ", line) : "",
              characters_between(start, at) + 1);
}
