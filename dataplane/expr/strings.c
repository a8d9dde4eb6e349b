/* The methods of str and bytes. Results that are parts of an argument share its bytes. */
#include "dataplane/expr/kernel.h"
#include "dataplane/expr/unicode.h"

enum side {
    LEFT = 1,
    RIGHT = 2,
};

/* A count that is unlimited when it is left out or negative. */
static size_t limit_of(const struct call *call, const struct value *args, size_t index)
{
    return index < call->arg_count && args[index].integer >= 0 ? (size_t)args[index].integer
                                                               : SIZE_MAX;
}

static struct str part_of(struct str text, size_t start, size_t end)
{
    return (struct str){text.ptr + start, end - start};
}

/* The first `needle` from the given side, or NULL. In UTF-8 a match is whole characters. */
static const char *search(struct str text, struct str needle, enum side from)
{
    if (from == LEFT)
        return needle.len == 1 ? memchr(text.ptr, needle.ptr[0], text.len)
                               : memmem(text.ptr, text.len, needle.ptr, needle.len);
    for (size_t end = text.len + 1; end-- > needle.len;)
        if (memcmp(text.ptr + end - needle.len, needle.ptr, needle.len) == 0)
            return text.ptr + end - needle.len;
    return NULL;
}

static struct value change_case(struct call *call, const struct value *args)
{
    enum letter_case to = (enum letter_case)call->kernel->variant;
    struct str text = args[0].text;
    if (utf8_is_ascii(text)) {
        char *restrict changed = arena_alloc(call->frame->arena, text.len);
        uint8_t first = to == CASE_UPPER ? 'a' : 'A';
        for (size_t i = 0; i < text.len; i++)
            changed[i] = (char)(text.ptr[i] ^ ((uint8_t)(text.ptr[i] - first) < 26) << 5);
        return str_value((struct str){changed, text.len});
    }
    struct buffer *out = call_text(call);
    for (size_t at = 0; at < text.len;)
        unicode_put_in_case(out, text, &at, to);
    return call_text_value(call, VALUE_STR);
}

/* The variant says whether every word gets a capital, or only the start. */
static struct value capitalize(struct call *call, const struct value *args)
{
    struct str text = args[0].text;
    struct buffer *out = call_text(call);
    bool starts = true;
    for (size_t at = 0; at < text.len;) {
        bool cased = unicode_case(utf8_next(text, &(size_t){at})) != CASE_NONE;
        unicode_put_in_case(out, text, &at, starts ? CASE_TITLE : CASE_LOWER);
        starts = call->kernel->variant && !cased;
    }
    return call_text_value(call, VALUE_STR);
}

/* Takes characters off one side for as long as their being in `set` is `wanted`. NULL is space. */
static struct str skip(struct str text, enum side side, const struct value *set, bool wanted)
{
    while (text.len) {
        size_t at = side == LEFT ? 0 : text.len;
        int32_t c = side == LEFT ? utf8_next(text, &at) : utf8_previous(text, &at);
        struct str before = part_of(text, 0, at), after = part_of(text, at, text.len);
        bool in_set = set ? search(set->text, side == LEFT ? before : after, LEFT) != NULL
                          : unicode_is_space(c);
        if (in_set != wanted)
            break;
        text = side == LEFT ? after : before;
    }
    return text;
}

static struct value strip(struct call *call, const struct value *args)
{
    struct str text = args[0].text;
    for (enum side side = LEFT; side <= RIGHT; side++)
        if (call->kernel->variant & side)
            text = skip(text, side, call_optional(call, args, 1), true);
    return str_value(text);
}

static struct value remove_affix(struct call *call, const struct value *args)
{
    struct str text = args[0].text, affix = args[1].text;
    if (call->kernel->variant == LEFT && str_starts_with(text, affix))
        return str_value(part_of(text, affix.len, text.len));
    if (call->kernel->variant == RIGHT && str_ends_with(text, affix))
        return str_value(part_of(text, 0, text.len - affix.len));
    return args[0];
}

/* The next separator from one side, or a NULL `ptr`. Without `separator`, a run of spaces. */
static struct str next_gap(struct str text, const struct value *separator, enum side from)
{
    if (separator)
        return (struct str){search(text, separator->text, from), separator->text.len};
    struct str with_gap = skip(text, from, NULL, false), without = skip(with_gap, from, NULL, true);
    if (!with_gap.len)
        return (struct str){0};
    return (struct str){with_gap.ptr + (from == RIGHT ? without.len : 0),
                        with_gap.len - without.len};
}

static struct value split(struct call *call, const struct value *args)
{
    enum side from = (enum side)call->kernel->variant;
    const struct value *separator = call_optional(call, args, 1);
    if (separator && !separator->text.len)
        return call_fail(call, "empty separator");
    struct str rest = separator ? args[0].text : skip(args[0].text, from, NULL, true);
    struct value *parts = NULL;
    size_t count = 0;
    for (size_t limit = limit_of(call, args, 2); count < limit;) {
        struct str gap = next_gap(rest, separator, from);
        if (!gap.ptr || !call_allows(call, count, sizeof *parts))
            break;
        struct str before = str_between(rest.ptr, gap.ptr);
        struct str after = str_between(gap.ptr + gap.len, rest.ptr + rest.len);
        ARENA_PUSH(call->frame->arena, parts, count, str_value(from == LEFT ? before : after));
        rest = from == LEFT ? after : before;
    }
    if (separator || rest.len)
        ARENA_PUSH(call->frame->arena, parts, count, str_value(rest));
    for (size_t i = 0; from == RIGHT && i < count / 2; i++) {
        struct value swapped = parts[i];
        parts[i] = parts[count - 1 - i];
        parts[count - 1 - i] = swapped;
    }
    return list_value(parts, count);
}

static struct value partition(struct call *call, const struct value *args)
{
    enum side from = (enum side)call->kernel->variant;
    struct str text = args[0].text, gap = next_gap(text, &args[1], from);
    if (!gap.len)
        return call_fail(call, "empty separator");
    if (!gap.ptr)
        gap = (struct str){text.ptr + (from == LEFT ? text.len : 0), 0};
    struct value parts[] = {str_value(str_between(text.ptr, gap.ptr)), str_value(gap),
                            str_value(str_between(gap.ptr + gap.len, text.ptr + text.len))};
    return list_value(arena_copy(call->frame->arena, parts, sizeof parts), LENGTH_OF(parts));
}

static bool ends_line(int32_t c)
{
    return (c >= '\n' && c <= '\r') || (c >= 0x1c && c <= 0x1e) || c == 0x85 || c == 0x2028 ||
           c == 0x2029;
}

static struct value split_lines(struct call *call, const struct value *args)
{
    struct str text = args[0].text;
    bool keeps_ends = call->arg_count > 1 && args[1].integer;
    struct value *lines = NULL;
    size_t count = 0;
    for (size_t at = 0; at < text.len && call_allows(call, count, sizeof *lines);) {
        size_t start = at, end = at;
        while (at < text.len && !ends_line(utf8_next(text, &at)))
            end = at;
        at += at < text.len && text.ptr[end] == '\r' && text.ptr[at] == '\n';
        ARENA_PUSH(call->frame->arena, lines, count,
                   str_value(part_of(text, start, keeps_ends ? at : end)));
    }
    return list_value(lines, count);
}

static struct value join(struct call *call, const struct value *args)
{
    if (!call_allows(call, args[1].count, args[0].text.len))
        return NONE;
    struct buffer *out = call_text(call);
    for (size_t i = 0; i < args[1].count; i++) {
        struct value item = args[1].items[i];
        if (item.kind != VALUE_STR)
            return call_fail(call, "sequence item %zu: expected str instance, %s found", i,
                             value_type_name(item));
        if (i)
            buffer_append(out, args[0].text);
        buffer_append(out, item.text);
    }
    return call_text_value(call, VALUE_STR);
}

static struct value replace(struct call *call, const struct value *args)
{
    struct str text = args[0].text, old = args[1].text;
    struct buffer *out = call_text(call);
    size_t copied = 0, from = 0;
    for (size_t left = limit_of(call, args, 3); left && from <= text.len; left--) {
        const char *found = search(part_of(text, from, text.len), old, LEFT);
        if (!found)
            break;
        buffer_append(out, str_between(text.ptr + copied, found));
        buffer_append(out, args[2].text);
        if (!call_allows(call, 1, out->len))
            return NONE;
        from = copied = (size_t)(found - text.ptr) + old.len;
        /* The empty string is found once before each character, and once at the end. */
        if (!old.len)
            from += MAX(utf8_offset(part_of(text, from, text.len), 1), 1);
    }
    buffer_append(out, part_of(text, copied, text.len));
    return call_text_value(call, VALUE_STR);
}

static struct value find(struct call *call, const struct value *args)
{
    struct str text = args[0].text;
    const char *found = search(text, args[1].text, (enum side)call->kernel->variant);
    return int_value(found ? (int64_t)utf8_length(str_between(text.ptr, found)) : -1);
}

static struct value index_of(struct call *call, const struct value *args)
{
    struct value found = find(call, args);
    return found.integer < 0 ? call_fail(call, "substring not found") : found;
}

static struct value count_of(struct call *call, const struct value *args)
{
    (void)call;
    struct str rest = args[0].text, needle = args[1].text;
    if (!needle.len)
        return int_value((int64_t)utf8_length(rest) + 1);
    int64_t count = 0;
    for (const char *found; (found = search(rest, needle, LEFT)); count++)
        rest = str_between(found + needle.len, rest.ptr + rest.len);
    return int_value(count);
}

enum character_class {
    ALPHA,
    ALNUM,
    DECIMAL,
    DIGIT,
    NUMERIC,
    SPACE,
};

static bool is_alnum(int32_t c)
{
    return unicode_is_alpha(c) || unicode_is_numeric(c);
}

static struct value all_in_class(struct call *call, const struct value *args)
{
    static bool (*const tests[])(int32_t) = {
        [ALPHA] = unicode_is_alpha,     [ALNUM] = is_alnum,
        [DECIMAL] = unicode_is_decimal, [DIGIT] = unicode_is_digit,
        [NUMERIC] = unicode_is_numeric, [SPACE] = unicode_is_space,
    };
    struct str text = args[0].text;
    for (size_t at = 0; at < text.len;)
        if (!tests[call->kernel->variant](utf8_next(text, &at)))
            return bool_value(false);
    return bool_value(text.len != 0);
}

static struct value all_in_case(struct call *call, const struct value *args)
{
    unsigned seen = 1U << CASE_NONE;
    for (size_t at = 0; at < args[0].text.len;)
        seen |= 1U << unicode_case(utf8_next(args[0].text, &at));
    return bool_value(seen == (1U << CASE_NONE | 1U << call->kernel->variant));
}

static struct value is_ascii(struct call *call, const struct value *args)
{
    (void)call;
    return bool_value(utf8_is_ascii(args[0].text));
}

/* Widens the text to `width` characters, with copies of `fill` at byte `at`. */
static struct value pad(struct call *call, struct str text, size_t at, int64_t width,
                        struct str fill)
{
    size_t length = utf8_length(text);
    size_t missing = width > (int64_t)length ? (size_t)width - length : 0;
    if (!call_allows(call, missing, fill.len))
        return NONE;
    struct buffer *out = call_text(call);
    buffer_append(out, part_of(text, 0, at));
    while (missing--)
        buffer_append(out, fill);
    buffer_append(out, part_of(text, at, text.len));
    return call_text_value(call, VALUE_STR);
}

static struct value zero_fill(struct call *call, const struct value *args)
{
    struct str text = args[0].text;
    bool has_sign = text.len && (text.ptr[0] == '-' || text.ptr[0] == '+');
    return pad(call, text, has_sign, args[1].integer, STR("0"));
}

static struct value justify(struct call *call, const struct value *args)
{
    if (call->arg_count > 2 && utf8_length(args[2].text) != 1)
        return call_fail(call, "The fill character must be exactly one character long");
    return pad(call, args[0].text, call->kernel->variant == LEFT ? args[0].text.len : 0,
               args[1].integer, call->arg_count > 2 ? args[2].text : STR(" "));
}

static struct value encode(struct call *call, const struct value *args)
{
    (void)call;
    return bytes_value(args[0].text);
}

static struct value decode(struct call *call, const struct value *args)
{
    struct str bytes = args[0].text;
    size_t valid = utf8_valid_prefix(bytes);
    if (valid < bytes.len)
        return call_fail(call, "'utf-8' codec can't decode byte 0x%02x in position %zu",
                         (uint8_t)bytes.ptr[valid], valid);
    return str_value(bytes);
}

static struct value hex(struct call *call, const struct value *args)
{
    struct str bytes = args[0].text;
    if (!call_allows(call, 2, bytes.len))
        return NONE;
    char *digits = arena_alloc(call->frame->arena, 2 * bytes.len);
    for (size_t i = 0; i < bytes.len; i++) {
        digits[2 * i] = "0123456789abcdef"[bytes.ptr[i] >> 4 & 15];
        digits[2 * i + 1] = "0123456789abcdef"[bytes.ptr[i] & 15];
    }
    return str_value((struct str){digits, 2 * bytes.len});
}

const struct kernel string_kernels[] = {
    {"lower", .row = change_case, .variant = CASE_LOWER},
    {"upper", .row = change_case, .variant = CASE_UPPER},
    {"casefold", .row = change_case, .variant = CASE_FOLDED},
    {"capitalize", .row = capitalize, .variant = false},
    {"title", .row = capitalize, .variant = true},
    {"strip", .row = strip, .variant = LEFT | RIGHT},
    {"lstrip", .row = strip, .variant = LEFT},
    {"rstrip", .row = strip, .variant = RIGHT},
    {"removeprefix", .row = remove_affix, .variant = LEFT},
    {"removesuffix", .row = remove_affix, .variant = RIGHT},
    {"split", .row = split, .variant = LEFT},
    {"rsplit", .row = split, .variant = RIGHT},
    {"partition", .row = partition, .variant = LEFT},
    {"rpartition", .row = partition, .variant = RIGHT},
    {"splitlines", .row = split_lines},
    {"join", .row = join},
    {"replace", .row = replace},
    {"find", .row = find, .variant = LEFT},
    {"rfind", .row = find, .variant = RIGHT},
    {"index", .row = index_of, .variant = LEFT},
    {"rindex", .row = index_of, .variant = RIGHT},
    {"count", .row = count_of},
    {"isalpha", .row = all_in_class, .variant = ALPHA},
    {"isalnum", .row = all_in_class, .variant = ALNUM},
    {"isdecimal", .row = all_in_class, .variant = DECIMAL},
    {"isdigit", .row = all_in_class, .variant = DIGIT},
    {"isnumeric", .row = all_in_class, .variant = NUMERIC},
    {"isspace", .row = all_in_class, .variant = SPACE},
    {"islower", .row = all_in_case, .variant = CASE_LOWER},
    {"isupper", .row = all_in_case, .variant = CASE_UPPER},
    {"isascii", .row = is_ascii},
    {"zfill", .row = zero_fill},
    {"ljust", .row = justify, .variant = LEFT},
    {"rjust", .row = justify, .variant = RIGHT},
    {"encode", .row = encode},
    {"decode", .row = decode},
    {"hex", .row = hex},
    {"hash.hexdigest", .row = hex},
    {0},
};
