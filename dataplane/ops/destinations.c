#include "dataplane/ops/destinations.h"

#include <ctype.h>
#include <limits.h>

#include "dataplane/base/number.h"
#include "dataplane/data/window.h"

/* The most that control adds to a name, the suffix aside. */
#define WINDOW_LABEL_BYTES 72
#define NUMBERING_BYTES 56

/* No escape is spelt like these, so no value can be mistaken for them. */
#define NULL_NAME STR("%null")
#define EMPTY_NAME STR("%empty")

static void put_escaped(struct buffer *out, struct str value, char separator)
{
    for (size_t i = 0; i < value.len; i++) {
        unsigned char c = (unsigned char)value.ptr[i];
        bool plain = isalnum(c) || c >= 0x80 || c == '_' || c == '-' || (c == '.' && i);
        if (plain && c != (unsigned char)separator) {
            buffer_put(out, (char)c);
        } else {
            static const char digits[] = "0123456789ABCDEF";
            buffer_append(out, (struct str){(char[]){'%', digits[c >> 4], digits[c & 15]}, 3});
        }
    }
}

static void put_value(struct buffer *out, const struct vec *column, size_t row, char separator)
{
    char digits[NUMBER_TEXT_MAX];
    if (vec_is_null(column, row))
        buffer_append(out, NULL_NAME);
    else if (column->type->kind == KIND__BOOL)
        buffer_append(out, column->bools[row] ? STR("true") : STR("false"));
    else if (column->type->kind == KIND__INT)
        put_escaped(out, str_between(digits, int_format(digits, column->ints[row])), separator);
    else if (!column->strs[row].len)
        buffer_append(out, EMPTY_NAME);
    else
        put_escaped(out, utf8_truncate(column->strs[row], 2UL * NAME_MAX), separator);
}

static void put_time(struct buffer *out, const char *format, int64_t time_us)
{
    struct tm parts;
    time_t seconds = (time_us - floor_mod(time_us, US_PER_SECOND)) / US_PER_SECOND;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the planner has checked it */
    out->len +=
        strftime(buffer_reserve(out, PATH_MAX), PATH_MAX, format, gmtime_r(&seconds, &parts));
#pragma GCC diagnostic pop
}

static void put_name(struct buffer *out, const FileSink *sink, const struct batch *batch,
                     size_t row)
{
    const struct vec *column = batch->columns + 1;
    for (size_t i = 0; i < sink->n_parts; i++) {
        const NamePart *part = sink->parts[i];
        if (part->kind == NAME_PART_KIND__NAME_TEXT)
            buffer_append(out, str_of(part->text));
        else if (part->kind == NAME_PART_KIND__NAME_VALUE)
            put_value(out, column++, row, *part->text);
        else
            put_time(out, part->text,
                     part->kind == NAME_PART_KIND__NAME_WINDOW_START
                         ? window_start_of(sink->windowing, batch, row)
                         : times_at(batch->windows, row));
    }
}

static bool name_fits(const FileSink *sink, struct str name)
{
    size_t added =
        (sink->windowed ? WINDOW_LABEL_BYTES : 0) + NUMBERING_BYTES + strlen(sink->suffix);
    if (LIKELY(name.len + added <= NAME_MAX))
        return true;
    if (strlen(sink->folder) + name.len + added >= PATH_MAX - 1)
        return false;
    const char *end = name.ptr + name.len;
    for (const char *slash; (slash = memchr(name.ptr, '/', name.len));
         name = str_between(slash + 1, end))
        if (slash - name.ptr > NAME_MAX)
            return false;
    return name.len + added <= NAME_MAX;
}

static bool same_window(const struct batch *batch, size_t a, size_t b)
{
    return times_at(batch->windows, a) == times_at(batch->windows, b) &&
           times_at(batch->session_starts, a) == times_at(batch->session_starts, b);
}

struct str *destinations_of(const FileSink *sink, const struct batch *batch, struct buffer *storage,
                            struct faults *faults)
{
    /* The storage may move as it grows, so at first the names are only offsets. */
    struct str *names = ARENA_ARRAY(faults->arena, struct str, batch->count);
    size_t starts[BATCH_ROWS];
    bool by_values = batch->type->n_fields > 1;
    storage->len = 0;
    buffer_reserve(storage, 0);
    for (size_t row = 0; row < batch->count; row++) {
        if (row && !by_values && same_window(batch, row - 1, row)) {
            starts[row] = starts[row - 1];
        } else {
            starts[row] = storage->len;
            put_name(storage, sink, batch, row);
        }
        names[row].len = storage->len - starts[row];
    }
    for (size_t row = 0; row < batch->count; row++) {
        names[row].ptr = storage->data + starts[row];
        if (UNLIKELY(!name_fits(sink, names[row])))
            faults_add(faults, row, REASON__TOO_LARGE,
                       "the row's destination is too long for the name of a file");
    }
    return names;
}

/* As Python's isoformat(), which Beam uses. */
static const char *iso_time(struct arena *arena, int64_t time_us)
{
    int64_t fraction = floor_mod(time_us, US_PER_SECOND);
    char text[TIMESTAMP_TEXT_MAX];
    int length = (int)strlen(timestamp_format(text, time_us - fraction)) - 1;
    return fraction ? arena_printf(arena, "%.*s.%06ld", length, text, fraction)
                    : arena_printf(arena, "%.*s", length, text);
}

char *window_label(struct arena *arena, int64_t start, int64_t end, int64_t pane)
{
    return arena_printf(arena, "-%s-%s%s", iso_time(arena, start), iso_time(arena, end),
                        pane < 0 ? "" : arena_printf(arena, "-pane-%ld", pane));
}
