/* Makes a row's time, window and pane into fields, spelt as Beam spells them. */
#include "dataplane/base/number.h"
#include "dataplane/data/window.h"
#include "dataplane/ops/ops.h"

/* The bounds of Beam's global window. */
#define BEAM_FIRST_SECOND (-9223372036854.775)
#define BEAM_GLOBAL_END_SECOND 9223371950454.775

static double seconds_of(int64_t time_us)
{
    return time_us == TIME_MIN   ? BEAM_FIRST_SECOND
           : time_us == TIME_MAX ? BEAM_GLOBAL_END_SECOND
                                 : (double)time_us / US_PER_SECOND;
}

static struct str padded(struct arena *arena, const char *text)
{
    return str_of(arena_string(arena, str_of(text)));
}

static struct str describe_interval(struct arena *arena, int64_t start, int64_t end)
{
    char *text = arena_alloc(arena, 2 * NUMBER_TEXT_MAX + 4), *p = text;
    *p++ = '[';
    p = stpcpy(float_format(p, seconds_of(start)), ", ");
    p = float_format(p, seconds_of(end));
    *p++ = ')';
    return str_between(text, p);
}

static void fill_window_strings(struct arena *arena, const Windowing *w, const struct batch *batch,
                                struct str *strs)
{
    for (size_t row = 0; row < batch->count; row++) {
        int64_t start = window_start_of(w, batch, row), end = times_at(batch->windows, row);
        bool same = row && end == times_at(batch->windows, row - 1) &&
                    start == window_start_of(w, batch, row - 1);
        strs[row] = same                    ? strs[row - 1]
                    : windows_are_global(w) ? padded(arena, "GlobalWindow")
                                            : describe_interval(arena, start, end);
    }
}

static void fill_panes(struct arena *arena, const struct batch *batch, struct vec *fields)
{
    const struct str timings[] = {
        [PANE_UNKNOWN] = padded(arena, "UNKNOWN"),
        [PANE_EARLY] = padded(arena, "EARLY"),
        [PANE_ON_TIME] = padded(arena, "ON_TIME"),
        [PANE_LATE] = padded(arena, "LATE"),
    };
    for (size_t row = 0; row < batch->count; row++) {
        struct pane pane = panes_at(&batch->panes, row);
        fields[0].bools[row] = pane.index == 0;
        fields[1].bools[row] = !pane.more_may_follow;
        fields[2].strs[row] = timings[pane.timing];
        fields[3].ints[row] = pane.index;
        fields[4].ints[row] = pane.timing == PANE_EARLY ? -1 : pane.index - pane.early_count;
    }
}

static void fill(struct arena *arena, const Windowing *w, const struct batch *batch,
                 WindowingParameter parameter, struct vec *column)
{
    switch (parameter) {
    case WINDOWING_PARAMETER__ROW_TIMESTAMP:
    case WINDOWING_PARAMETER__WINDOW_END: {
        struct times times =
            parameter == WINDOWING_PARAMETER__WINDOW_END ? batch->windows : batch->timestamps;
        for (size_t row = 0; row < batch->count; row++)
            column->floats[row] = seconds_of(times_at(times, row));
        break;
    }
    case WINDOWING_PARAMETER__WINDOW_START:
        for (size_t row = 0; row < batch->count; row++)
            column->floats[row] = seconds_of(window_start_of(w, batch, row));
        break;
    case WINDOWING_PARAMETER__WINDOW_STRING:
        fill_window_strings(arena, w, batch, column->strs);
        break;
    case WINDOWING_PARAMETER__WINDOW_TYPE: {
        struct str name = padded(arena, windows_are_global(w) ? "GlobalWindow" : "IntervalWindow");
        for (size_t row = 0; row < batch->count; row++)
            column->strs[row] = name;
        break;
    }
    default:
        fill_panes(arena, batch, column->children);
    }
}

static enum process_result extract_process(struct op *op, const struct batch *batch,
                                           uint64_t *cursor)
{
    (void)cursor;
    const ExtractWindowing *plan = op->plan->extract_windowing;
    const Type *type = op->plan->type;
    struct arena *scratch = op_scratch(op);
    struct vec *columns = ARENA_ARRAY(scratch, struct vec, type->n_fields);
    size_t first = batch->type->n_fields - type_has_overflow(type);
    for (size_t i = 0; i < batch->type->n_fields; i++)
        columns[i < first ? i : type->n_fields - 1] = batch->columns[i];
    for (size_t i = 0; i < plan->n_parameters; i++) {
        columns[first + i] = vec_new(scratch, type->fields[first + i]->type, batch->count);
        fill(scratch, plan->windowing, batch, plan->parameters[i], &columns[first + i]);
    }
    struct batch *output = batch_copy(scratch, batch);
    output->type = type;
    output->columns = columns;
    output->mirrors_record = false;
    op_emit(op, output);
    return PROCESS_DONE;
}

const struct op_class extract_windowing_op = {
    .size = sizeof(struct op),
    .process = extract_process,
};
