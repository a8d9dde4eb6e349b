/* Python's `re`. Each kernel's first argument is the pattern, with its flags in front. */
#include "dataplane/base/regex.h"
#include "dataplane/expr/kernel.h"
#include "include/bounds.h"

#define FIRST_STACK_BYTES (32 * KIB)

/* How many patterns a call keeps compiled, for where they come from a list or a field. */
#define PATTERNS_KEPT 64

struct matcher {
    struct buffer pattern;
    pcre2_code *code;
    uint32_t group_count;
    pcre2_match_data *data;
    const size_t *groups; /* in `data`: the start and the end of each */
};

struct matchers {
    struct matcher kept[PATTERNS_KEPT];
    size_t compiled_count; /* ever; each takes the place of the oldest */
    pcre2_match_context *context;
    pcre2_jit_stack *stack; /* made when the machine stack first proves too small */
};

static void *prepare_matchers(const struct call *call, struct arena *arena)
{
    (void)call;
    struct matchers *matchers = ARENA_NEW(arena, struct matchers);
    matchers->context = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(matchers->context, MAX_REGEX_STEPS);
    pcre2_set_heap_limit(matchers->context, MAX_ROW_BYTES / KIB);
    return matchers;
}

static void free_matcher(struct matcher *matcher)
{
    buffer_free(&matcher->pattern);
    pcre2_code_free(matcher->code);
    pcre2_match_data_free(matcher->data);
}

static void release_matchers(void *prepared)
{
    struct matchers *matchers = prepared;
    for (size_t i = 0; i < PATTERNS_KEPT; i++)
        free_matcher(&matchers->kept[i]);
    pcre2_match_context_free(matchers->context);
    pcre2_jit_stack_free(matchers->stack);
}

/* The kernel's variant has the options that anchor the pattern. */
COLD static struct matcher *add_matcher(struct call *call, struct str pattern)
{
    struct error error = {0};
    pcre2_code *code = regex_compile(pattern, (uint32_t)call->kernel->variant, &error);
    if (!code) {
        call_fail(call, "invalid pattern %s: %s", call_quote(call, str_value(pattern)),
                  error.message);
        return NULL;
    }
    /* Where this fails, pcre2_match() interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    struct matchers *matchers = call->prepared;
    struct matcher *matcher = &matchers->kept[matchers->compiled_count++ % PATTERNS_KEPT];
    free_matcher(matcher);
    *matcher = (struct matcher){.code = code, .group_count = regex_group_count(code)};
    buffer_append(&matcher->pattern, pattern);
    matcher->data = pcre2_match_data_create_from_pattern(code, NULL);
    matcher->groups = pcre2_get_ovector_pointer(matcher->data);
    return matcher;
}

/* NULL if the row fails. */
static struct matcher *matcher_for(struct call *call, struct str pattern)
{
    struct matchers *matchers = call->prepared;
    for (size_t i = 0; i < MIN(matchers->compiled_count, PATTERNS_KEPT); i++)
        if (call->constants[0] || str_equal(pattern, buffer_view(&matchers->kept[i].pattern)))
            return &matchers->kept[i];
    return add_matcher(call, pattern);
}

/* The matches in one text, from left to right. */
struct scan {
    struct matcher *matcher;
    struct str text;
    size_t at;        /* the end of the last match */
    bool after_empty; /* that one was empty, so the next cannot be the same */
};

/* False at the end, and if the row fails. */
static bool next_match(struct call *call, struct scan *scan)
{
    struct matcher *matcher = scan->matcher;
    struct matchers *shared = call->prepared;
    if (!matcher)
        return false;
    uint32_t options = PCRE2_NO_UTF_CHECK | (scan->after_empty ? PCRE2_NOTEMPTY_ATSTART : 0);
    int status = pcre2_match(matcher->code, (PCRE2_SPTR)scan->text.ptr, scan->text.len, scan->at,
                             options, matcher->data, shared->context);
    if (status > 0) {
        scan->at = matcher->groups[1];
        scan->after_empty = matcher->groups[0] == scan->at;
        return true;
    }
    if (status == PCRE2_ERROR_JIT_STACKLIMIT && !shared->stack &&
        (shared->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_ROW_BYTES, NULL))) {
        pcre2_jit_stack_assign(shared->context, NULL, shared->stack);
        return next_match(call, scan);
    }
    if (status != PCRE2_ERROR_NOMATCH)
        call_fail(call, "the pattern backtracks too much on this text; avoid a repeat inside a "
                        "repeat, such as (a+)+");
    return false;
}

static struct value group_of(const struct scan *scan, size_t group, struct value if_unset)
{
    const size_t *ends = scan->matcher->groups + 2 * group;
    if (ends[0] == PCRE2_UNSET)
        return if_unset;
    return str_value(str_between(scan->text.ptr + ends[0], scan->text.ptr + ends[1]));
}

static struct vec first_match(struct call *call)
{
    struct frame *frame = call->frame;
    struct vec result = vec_new(frame->arena, call->expr->type, frame->count);
    for (size_t row = 0; row < frame->count; row++) {
        struct scan scan = {.text = call->args[1].strs[row]};
        if (call_visit(call, row))
            scan.matcher = matcher_for(call, call->args[0].strs[row]);
        if (!next_match(call, &scan)) {
            vec_set_null(frame->arena, &result, frame->count, row);
            continue;
        }
        for (size_t i = 0; i < result.type->n_fields; i++) {
            struct value group = group_of(&scan, i, NONE);
            result.children[i].strs[row] = group.text;
            if (group.kind == VALUE_NONE)
                vec_set_null(frame->arena, &result.children[i], frame->count, row);
        }
    }
    return result;
}

/* One match as findall() gives it: the whole, its only group, or all its groups. */
static struct value finding(struct arena *arena, const struct scan *scan)
{
    size_t count = scan->matcher->group_count - 1;
    if (count <= 1)
        return group_of(scan, count, str_value(STR_EMPTY));
    struct value *groups = ARENA_ARRAY(arena, struct value, count);
    for (size_t i = 0; i < count; i++)
        groups[i] = group_of(scan, i + 1, str_value(STR_EMPTY));
    return list_value(groups, count);
}

static struct value find_all(struct call *call, const struct value *args)
{
    struct arena *arena = call->frame->arena;
    struct scan scan = {matcher_for(call, args[0].text), .text = args[1].text};
    struct value *found = NULL;
    size_t count = 0;
    while (next_match(call, &scan) &&
           call_allows(call, count, scan.matcher->group_count * sizeof *found))
        ARENA_PUSH(arena, found, count, finding(arena, &scan));
    return list_value(found, count);
}

/* How many matches to use: 0 means all of them. */
static int64_t most_matches(const struct call *call, const struct value *args, size_t index)
{
    const struct value *given = call_optional(call, args, index);
    return given && given->integer ? given->integer : INT64_MAX;
}

static struct value split(struct call *call, const struct value *args)
{
    struct arena *arena = call->frame->arena;
    struct str text = args[1].text;
    struct scan scan = {matcher_for(call, args[0].text), .text = text};
    struct value *parts = NULL;
    size_t count = 0, used = 0;
    for (int64_t left = most_matches(call, args, 2);
         left > 0 && call_allows(call, count, sizeof *parts) && next_match(call, &scan); left--) {
        struct str before = str_between(text.ptr + used, text.ptr + scan.matcher->groups[0]);
        ARENA_PUSH(arena, parts, count, str_value(before));
        for (size_t i = 1; i < scan.matcher->group_count; i++)
            ARENA_PUSH(arena, parts, count, group_of(&scan, i, NONE));
        used = scan.at;
    }
    ARENA_PUSH(arena, parts, count, str_value(str_between(text.ptr + used, text.ptr + text.len)));
    return list_value(parts, count);
}

static struct value substitute(struct call *call, const struct value *args)
{
    struct str text = args[2].text;
    struct scan scan = {matcher_for(call, args[0].text), .text = text};
    struct buffer *out = call_text(call);
    struct error error;
    error.message[0] = '\0';
    size_t used = 0;
    for (int64_t left = most_matches(call, args, 3);
         left > 0 && call_allows(call, 1, out->len) && next_match(call, &scan); left--) {
        const struct matcher *matcher = scan.matcher;
        buffer_append(out, str_between(text.ptr + used, text.ptr + matcher->groups[0]));
        if (!regex_expand(matcher->code, args[1].text, text, matcher->groups, out, &error))
            return call_fail(call, "%s", error.message);
        used = scan.at;
    }
    if (!used && !out->len)
        return args[2];
    buffer_append(out, str_between(text.ptr + used, text.ptr + text.len));
    return call_text_value(call, VALUE_STR);
}

static struct value escape(struct call *call, const struct value *args)
{
    struct buffer *out = call_text(call);
    for (size_t i = 0; i < args[0].text.len; i++) {
        char c = args[0].text.ptr[i];
        if (c && strchr("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", c))
            buffer_put(out, '\\');
        buffer_put(out, c);
    }
    return call_text_value(call, VALUE_STR);
}

#define WITH_MATCHER .prepare = prepare_matchers, .release = release_matchers

const struct kernel re_kernels[] = {
    {"re.search", .column = first_match, WITH_MATCHER},
    {"re.match", .column = first_match, .variant = (int)PCRE2_ANCHORED, WITH_MATCHER},
    {"re.fullmatch", .column = first_match, .variant = (int)(PCRE2_ANCHORED | PCRE2_ENDANCHORED),
     WITH_MATCHER},
    {"re.findall", .row = find_all, WITH_MATCHER},
    {"re.split", .row = split, WITH_MATCHER},
    {"re.sub", .row = substitute, WITH_MATCHER},
    {"re.escape", .row = escape},
    {0},
};
