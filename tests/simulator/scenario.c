#include "tests/simulator/scenario.h"

#include "tests/simulator/rig.h"
#include "tests/unit/unit.h"

static int64_t between(uint64_t *seed, int64_t least, int64_t most)
{
    return least + (int64_t)random_below(seed, (uint64_t)(most - least + 1));
}

static bool one_in(uint64_t *seed, uint64_t count)
{
    return !random_below(seed, count);
}

static size_t add_rule(struct scenario *s, enum rule_kind kind, int64_t amount)
{
    s->rules[s->rule_count] = (struct rule){.kind = kind, .amount = amount};
    return s->rule_count++;
}

static void add_part(struct scenario *s, size_t rule, size_t part)
{
    s->rules[rule].parts[s->rules[rule].part_count++] = part;
}

/* A bounded job sends rows on when it likes, so only a stream can be held to the clock. */
static size_t random_rule(struct scenario *s, uint64_t *seed, int depth)
{
    enum rule_kind kind = (enum rule_kind)between(seed, 0, depth ? RULE_FINALLY : RULE_NEVER);
    if (kind <= RULE_NEVER && (!s->streaming || one_in(seed, 3)))
        kind = RULE_COUNT;
    size_t rule = add_rule(s, kind, between(seed, 1, kind == RULE_COUNT ? 6 : 30));
    int part_count = kind <= RULE_NEVER       ? 0
                     : kind == RULE_REPEAT    ? 1
                     : kind == RULE_WATERMARK ? 1 + one_in(seed, 2)
                                              : 2;
    while (part_count--)
        add_part(s, rule, random_rule(s, seed, depth - 1));
    return rule;
}

/* Only those that cannot finish, and in the global window only those that fire early. */
static void make_trigger(struct scenario *s, uint64_t *seed)
{
    bool endless = s->streaming && !s->size && !s->gap;
    /* A join's two sides reach it in no particular order. */
    s->triggered = s->shape <= SHAPE_REGROUP && (endless || one_in(seed, 2));
    s->lateness = s->shape != SHAPE_JOIN && one_in(seed, 2) && (s->triggered || one_in(seed, 2))
                      ? between(seed, 1, 20)
                      : 0;
    s->accumulating = s->shape == SHAPE_COMBINE && one_in(seed, 2);
    size_t root = add_rule(s, !s->triggered || one_in(seed, 2) ? RULE_WATERMARK : RULE_REPEAT, 0);
    if (endless && s->triggered) {
        size_t any = add_rule(s, RULE_ANY, 0);
        add_part(s, any, add_rule(s, RULE_COUNT, between(seed, 1, 20)));
        add_part(s, any, random_rule(s, seed, 2));
        add_part(s, root, any);
    } else {
        add_part(s, root, s->triggered ? random_rule(s, seed, 2) : add_rule(s, RULE_NEVER, 0));
    }
    if (s->rules[root].kind == RULE_WATERMARK)
        add_part(s, root, s->triggered ? random_rule(s, seed, 1) : add_rule(s, RULE_COUNT, 1));
}

/* What GroupIntoBatches amounts to. */
static void make_batch_trigger(struct scenario *s, uint64_t *seed)
{
    size_t root = add_rule(s, RULE_REPEAT, 0), any = add_rule(s, RULE_ANY, 0);
    add_part(s, root, any);
    add_part(s, any, add_rule(s, RULE_COUNT, between(seed, 1, 9)));
    add_part(s, any,
             s->streaming ? add_rule(s, RULE_DELAY, between(seed, 1, 30))
                          : add_rule(s, RULE_NEVER, 0));
    s->lateness = one_in(seed, 2) ? between(seed, 1, 20) : 0;
}

static void make_windows(struct scenario *s, uint64_t *seed)
{
    int64_t kind =
        between(seed, s->shape == SHAPE_JOIN && s->streaming, s->shape >= SHAPE_BATCHES ? 4 : 6);
    if (kind >= 5) {
        s->gap = between(seed, 1, 12);
    } else if (kind >= 1) {
        s->size = between(seed, 1, 20);
        s->period = kind >= 3 ? between(seed, 1, 8) : s->size;
        s->offset = between(seed, 0, s->period - 1);
    }
}

static bool has_rule(const struct scenario *s, enum rule_kind kind)
{
    for (size_t i = 0; i < s->rule_count; i++)
        if (s->rules[i].kind == kind)
            return true;
    return false;
}

/*
 * Beam leaves some results to chance, and so does the engine. The input gives chance no say: where
 * the order of a key's rows matters they share a queue, and where even that is not enough, either
 * no row is behind the watermark or each waits for the last.
 */
static void make_rows(struct scenario *s, uint64_t *seed)
{
    bool ordered = s->triggered || s->lateness || s->shape >= SHAPE_BATCHES;
    bool delicate = s->gap && s->triggered;
    bool one_by_one =
        has_rule(s, RULE_SYNCHRONIZED) || (delicate && s->streaming && one_in(seed, 2));
    int64_t jitter = delicate && !one_by_one && s->disorder != NO_WATERMARK
                         ? s->disorder
                         : between(seed, 0, 1L << between(seed, 0, 6));
    int64_t key_count = between(seed, 1, 1L << between(seed, 0, 9));
    uint64_t rows_per_tick = (uint64_t)between(seed, 1, 1L << between(seed, 0, 6));
    int64_t clock = between(seed, -100, 100);
    int64_t most_rows = s->shape == SHAPE_JOIN           ? 50
                        : one_by_one || !one_in(seed, 8) ? 200
                                                         : MOST_ROWS;
    s->row_count = (size_t)between(seed, 0, most_rows);
    for (struct row *row = s->rows; row < s->rows + s->row_count; row++) {
        if (one_in(seed, rows_per_tick))
            clock += one_in(seed, 20) ? between(seed, 0, 60) : 1;
        *row = (struct row){.key = between(seed, 1, key_count)};
        row->time = clock - between(seed, 0, jitter);
        row->value = between(seed, 0, 1L << 40);
        row->queue = (uint32_t)(ordered ? row->key : between(seed, 0, 999)) % s->worker_count;
        if (has_rule(s, RULE_DELAY) && one_in(seed, 8))
            row->pause_ms = between(seed, 1, 20);
        row->waits = one_by_one || row->pause_ms;
    }
}

void scenario_make(struct scenario *s, uint64_t *seed)
{
    memset(s, 0, offsetof(struct scenario, rows));
    s->shape = one_in(seed, 2) ? SHAPE_COMBINE
                               : (enum shape)between(seed, SHAPE_REGROUP, SHAPE_DEDUPLICATE);
    s->worker_count = (uint32_t)between(seed, 1, RIG_WORKERS);
    s->streaming = !one_in(seed, 3);
    s->keeps_text = s->shape <= SHAPE_REGROUP && one_in(seed, 2);
    s->disorder = s->streaming || one_in(seed, 2) ? between(seed, 0, 5) : NO_WATERMARK;
    make_windows(s, seed);
    (s->shape == SHAPE_BATCHES ? make_batch_trigger : make_trigger)(s, seed);
    make_rows(s, seed);
}

static void print_rule(const struct scenario *s, const struct rule *rule, struct buffer *out)
{
    /* What comes before the first part, between the two, and at the end. */
    static const char *const words[][3] = {
        [RULE_SYNCHRONIZED] = {"after_synchronized_processing_time", "", ""},
        [RULE_NEVER] = {"never", "", ""},
        [RULE_WATERMARK] = {"{after_watermark: {early: ", ", late: ", "}}"},
        [RULE_REPEAT] = {"{repeatedly: ", "", "}"},
        [RULE_ANY] = {"{after_any: [", ", ", "]}"},
        [RULE_ALL] = {"{after_all: [", ", ", "]}"},
        [RULE_EACH] = {"{after_each: [", ", ", "]}"},
        [RULE_FINALLY] = {"{after_each: [", "], or_finally: ", "}"},
    };
    if (rule->kind <= RULE_DELAY) {
        buffer_printf(
            out, rule->kind == RULE_COUNT ? "{after_count: %ld}" : "{after_processing_time: %ldms}",
            rule->amount);
        return;
    }
    buffer_append(out, str_of(words[rule->kind][0]));
    for (size_t i = 0; i < rule->part_count; i++) {
        buffer_append(out, str_of(i ? words[rule->kind][1] : ""));
        print_rule(s, &s->rules[rule->parts[i]], out);
    }
    buffer_append(out, str_of(words[rule->kind][2]));
}

static void print_windowing(const struct scenario *s, struct buffer *out)
{
    if (s->gap)
        buffer_printf(out, "type: sessions, gap: %ld", s->gap);
    else if (s->size)
        buffer_printf(out, "type: sliding, size: %ld, period: %ld, offset: %ld", s->size, s->period,
                      s->offset);
    else
        buffer_printf(out, "type: global");
    buffer_printf(out, ", allowed_lateness: %ld, accumulation_mode: %s", s->lateness,
                  s->accumulating ? "accumulating" : "discarding");
    if (s->triggered) {
        buffer_printf(out, ", trigger: ");
        print_rule(s, s->rules, out);
    }
}

/* Steps that read WindowInto, and end in one named Last. */
static void print_grouping(const struct scenario *s, struct buffer *out)
{
    if (s->shape <= SHAPE_REGROUP)
        buffer_printf(out,
                      "  - {type: Combine, name: %s, input: WindowInto, config: {group_by: k, "
                      "combine: {n: count, v: sum%s}}}\n",
                      s->shape == SHAPE_REGROUP ? "First" : "Last",
                      s->keeps_text ? ", text: {fn: max, value: str(v)}" : "");
    if (s->shape == SHAPE_REGROUP)
        buffer_printf(out, "  - {type: Combine, name: Last, input: First, config: {group_by: [], "
                           "combine: {n: sum, v: sum}}}\n");
    if (s->shape == SHAPE_JOIN)
        buffer_printf(
            out, "  - {type: Filter, name: A, input: WindowInto, config: {keep: v %% 2 == 0}}\n"
                 "  - {type: Filter, name: B, input: WindowInto, config: {keep: v %% 2 == 1}}\n"
                 "  - {type: Join, input: {a: A, b: B}, config: {equalities: k, type: outer}}\n"
                 "  - {type: MapToFields, name: Last, input: Join, config: {fields: "
                 "{k: k or k0, v: (v or 0) + (v0 or 0)}}}\n");
    if (s->shape == SHAPE_BATCHES)
        buffer_printf(
            out,
            "  - {type: GroupIntoBatches, input: WindowInto, config: {group_by: k, "
            "batch_size: %ld, max_buffering_duration_secs: %ldms}}\n"
            "  - {type: MapToFields, name: Last, input: GroupIntoBatches, config: {fields: "
            "{k: k, n: len(values), v: 'sum(row.v for row in values)'}}}\n",
            s->rules[2].amount, s->rules[3].amount);
    if (s->shape == SHAPE_DEDUPLICATE)
        buffer_printf(
            out, "  - {type: Deduplicate, name: Last, input: WindowInto, config: {group_by: k}}\n");
}

void scenario_print(const struct scenario *s, struct buffer *out)
{
    buffer_printf(out,
                  "pipeline:\n"
                  "  transforms:\n"
                  "  - type: ReadFromJson\n"
                  "    config: {path: '-', follow: %s, schema: {properties: {k: {type: integer}, "
                  "t: {type: integer}, v: {type: integer}}}}\n"
                  "  - {type: AssignTimestamps, input: ReadFromJson, config: {timestamp: t",
                  s->streaming ? "true" : "false");
    if (s->disorder != NO_WATERMARK)
        buffer_printf(out, ", max_out_of_orderness: %ld", s->disorder);
    buffer_printf(out, "}}\n  - {type: WindowInto, input: AssignTimestamps, windowing: {");
    print_windowing(s, out);
    buffer_printf(out, "}}\n");
    print_grouping(s, out);
    buffer_printf(out,
                  "  - {type: ExtractWindowingInfo, input: Last, config: {fields: "
                  "{start: window_start, end: window_end, pane: pane_info}}}\n"
                  "  - {type: WriteToJson, input: ExtractWindowingInfo, config: {path: '-'}}\n");
    buffer_put(out, 0);
}
