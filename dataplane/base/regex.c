#include "dataplane/base/regex.h"

#include <ctype.h>
#include <utf8proc.h>

#include "include/bounds.h"

/* Python's white space, which is not quite PCRE2's, and all the rest. */
#define SPACES                                                                                     \
    "\\t-\\r\\x1c-\\x20\\x85\\xa0\\x{1680}\\x{2000}-\\x{200a}\\x{2028}\\x{2029}\\x{202f}"          \
    "\\x{205f}\\x{3000}-\\x{3000}"
#define NOT_SPACES                                                                                 \
    "\\x00-\\x08\\x0e-\\x1b!-\\x84\\x86-\\x9f\\xa1-\\x{167f}\\x{1681}-\\x{1fff}"                   \
    "\\x{200b}-\\x{2027}\\x{202a}-\\x{202e}\\x{2030}-\\x{205e}\\x{2060}-\\x{2fff}"                 \
    "\\x{3001}-\\x{10ffff}"

#define DIGITS "0123456789"
#define GROUP_NAME_MAX 32

/* Rewrites what PCRE2 spells differently, and refuses what only PCRE2 has. */
struct translation {
    const char *at; /* in text that ends in NUL */
    const char *end;
    struct buffer out;
    uint32_t options;
    bool in_class;
    struct error *error;
};

static void read_flags(struct translation *t)
{
    static const char letters[] = "imsxau";
    static const uint32_t options[] = {PCRE2_CASELESS, PCRE2_MULTILINE, PCRE2_DOTALL,
                                       PCRE2_EXTENDED, PCRE2_NEVER_UCP, 0};
    while (t->at[0] == '(' && t->at[1] == '?') {
        const char *close = t->at + 2 + strspn(t->at + 2, letters);
        if (close == t->at + 2 || *close != ')')
            break;
        for (const char *p = t->at + 2; p < close; p++)
            t->options |= options[strchr(letters, *p) - letters];
        t->at = close + 1;
    }
    if (!(t->options & PCRE2_NEVER_UCP))
        t->options |= PCRE2_UCP;
}

static bool is_octal(const char *p, const char *end)
{
    return p < end && *p >= '0' && *p <= '7';
}

/* After a backslash, digits are a character if this says so, and otherwise a group's number. */
static bool starts_octal(const char *p, const char *end)
{
    return *p == '0' || (is_octal(p, end) && is_octal(p + 1, end) && is_octal(p + 2, end));
}

static int take_number(const char **p, const char *end, int base, int most_digits)
{
    int number = 0;
    for (; most_digits && *p < end && **p >= '0' && **p < '0' + base; most_digits--)
        number = number * base + (*(*p)++ - '0');
    return number;
}

static void translate_escape(struct translation *t)
{
    const char *start = t->at++;
    char letter = *start;
    size_t hex_digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (start == t->end) {
        error_set(t->error, "bad escape (end of pattern)");
    } else if (hex_digits && strspn(t->at, DIGITS "abcdefABCDEF") >= hex_digits) {
        buffer_printf(&t->out, "\\x{%.*s}", (int)hex_digits, t->at);
        t->at += hex_digits;
    } else if (t->in_class ? is_octal(start, t->end) : starts_octal(start, t->end)) {
        t->at = start;
        buffer_printf(&t->out, "\\x{%x}", take_number(&t->at, t->end, 8, 3));
    } else if (isdigit((uint8_t)letter) && !t->in_class) {
        t->at = start;
        buffer_printf(&t->out, "\\g{%d}", take_number(&t->at, t->end, 10, 2));
    } else if ((letter == 's' || letter == 'S') && t->options & PCRE2_UCP) {
        buffer_printf(&t->out, t->in_class ? "%s" : "[%s]", letter == 's' ? SPACES : NOT_SPACES);
    } else if (letter == 'v') {
        buffer_append(&t->out, STR("\\x0b"));
    } else if (letter == 'Z' && !t->in_class) {
        buffer_append(&t->out, STR("\\z"));
    } else if (letter == 'B' && !t->in_class) {
        buffer_append(&t->out, STR("(?!\\A\\z)\\B"));
    } else if (isalnum((uint8_t)letter) && !strchr("AabdDfnrsStwW", letter)) {
        error_set(t->error, "bad escape \\%c", letter);
    } else {
        buffer_append(&t->out, str_between(start - 1, t->at));
    }
}

/* Whether Python has the extension that follows "(?". */
static bool is_extension(const char *p)
{
    if (*p == '<')
        return p[1] == '=' || p[1] == '!';
    if (*p == 'P')
        return p[1] == '<' || p[1] == '=';
    return (*p && strchr("=!>(", *p)) || p[strspn(p, "imsx-")] == ':';
}

/* Returns whether there was a comment. */
static bool skip_comment(struct translation *t)
{
    bool is_group = strncmp(t->at, "(?#", 3) == 0;
    if (t->in_class || !(is_group || (*t->at == '#' && t->options & PCRE2_EXTENDED)))
        return false;
    const char *last = memchr(t->at, is_group ? ')' : '\n', (size_t)(t->end - t->at));
    if (is_group && !last)
        error_set(t->error, "missing ), unterminated comment");
    t->at = last ? last + 1 : t->end;
    return true;
}

static void translate_next(struct translation *t)
{
    char c = *t->at++;
    const char *next = t->at;
    if (c == '\\') {
        translate_escape(t);
        return;
    }
    /* Python has no [:alpha:]. */
    if (t->in_class && c == '[')
        buffer_put(&t->out, '\\');
    buffer_put(&t->out, c);
    if (t->in_class) {
        t->in_class = c != ']';
    } else if (c == '[') {
        t->in_class = true;
        if (*t->at == '^')
            buffer_put(&t->out, *t->at++);
        if (*t->at && strchr("]:.=", *t->at))
            buffer_printf(&t->out, "\\%c", *t->at++);
    } else if (c == '{' && *next == ',' && next[1 + strspn(next + 1, DIGITS)] == '}') {
        buffer_put(&t->out, '0');
    } else if (c == '(' && (*next == '*' || (*next == '?' && !is_extension(next + 1)))) {
        error_set(t->error, "unknown extension, or flags that are not at the start");
    }
}

static pcre2_code *compile_translation(const struct translation *t)
{
    int code;
    size_t offset;
    struct str text = buffer_view(&t->out);
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)text.ptr, text.len, t->options, &code, &offset, NULL);
    if (!compiled) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(code, message, sizeof message);
        error_set(t->error, "%s", (const char *)message);
    }
    return compiled;
}

pcre2_code *regex_compile(struct str pattern, uint32_t options, struct error *error)
{
    struct buffer terminated = {0};
    buffer_append(&terminated, pattern);
    buffer_put(&terminated, '\0');
    struct translation t = {
        .at = terminated.data,
        .end = terminated.data + pattern.len,
        .options = options | PCRE2_UTF | PCRE2_ALT_CIRCUMFLEX,
        .error = error,
    };
    buffer_append(&t.out, STR("(*LF)"));
    read_flags(&t);
    while (t.at < t.end && !error_is_set(error))
        if (!skip_comment(&t))
            translate_next(&t);
    pcre2_code *compiled = error_is_set(error) ? NULL : compile_translation(&t);
    buffer_free(&terminated);
    buffer_free(&t.out);
    return compiled;
}

static uint32_t info_of(const pcre2_code *code, uint32_t what)
{
    uint32_t number = 0;
    pcre2_pattern_info(code, what, &number);
    return number;
}

uint32_t regex_group_count(const pcre2_code *code)
{
    return info_of(code, PCRE2_INFO_CAPTURECOUNT) + 1;
}

const char *regex_group_name(const pcre2_code *code, uint32_t group)
{
    const uint8_t *entry;
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, &entry);
    for (uint32_t left = info_of(code, PCRE2_INFO_NAMECOUNT); left; left--) {
        if ((uint32_t)(entry[0] << 8 | entry[1]) == group)
            return (const char *)entry + 2;
        entry += info_of(code, PCRE2_INFO_NAMEENTRYSIZE);
    }
    return NULL;
}

/* Takes the `1` of \1, or the `g<name>` of \g<name>. Negative if that names no group. */
static int take_group(const pcre2_code *code, const char **p, const char *end)
{
    if (**p != 'g')
        return take_number(p, end, 10, 2);
    const char *name = *p + 2, *close = memchr(*p, '>', (size_t)(end - *p));
    if (!close || (*p)[1] != '<' || close == name || close - name > GROUP_NAME_MAX)
        return -1;
    *p = close + 1;
    char terminated[GROUP_NAME_MAX + 1] = {0};
    memcpy(terminated, name, (size_t)(close - name));
    int number = take_number(&name, close, 10, 9);
    return name == close ? number : pcre2_substring_number_from_name(code, (PCRE2_SPTR)terminated);
}

bool regex_expand(const pcre2_code *code, struct str template, struct str subject,
                  const size_t *groups, struct buffer *out, struct error *error)
{
    static const char letters[] = "\\abfnrtv", meanings[] = "\\\a\b\f\n\r\t\v";
    /* Past the limit the row will fail, so there is no need to go on. */
    for (const char *p = template.ptr, *end = p + template.len;
         p < end && out->len <= MAX_ROW_BYTES;) {
        if (*p++ != '\\') {
            buffer_put(out, p[-1]);
        } else if (p == end) {
            return error_set(error, "bad escape (end of pattern)");
        } else if (starts_octal(p, end)) {
            int c = take_number(&p, end, 8, 3);
            out->len += (size_t)utf8proc_encode_char(c, (uint8_t *)buffer_reserve(out, 4));
        } else if (*p == 'g' || isdigit((uint8_t)*p)) {
            int group = take_group(code, &p, end);
            if (group < 0 || (uint32_t)group >= regex_group_count(code))
                return error_set(error, "invalid group reference");
            if (groups && groups[2 * group] != PCRE2_UNSET)
                buffer_append(out, str_between(subject.ptr + groups[2 * group],
                                               subject.ptr + groups[2 * group + 1]));
        } else if (*p && strchr(letters, *p)) {
            buffer_put(out, meanings[strchr(letters, *p++) - letters]);
        } else if (isalpha((uint8_t)*p)) {
            return error_set(error, "bad escape \\%c", *p);
        } else {
            buffer_put(out, '\\');
        }
    }
    return true;
}
