/*
 * Join, planned as SQL would run it: the first input is joined with one more at a time.
 *
 * Two are joined by co-grouping them and pairing each key's rows; or, when one is much smaller and
 * the result would be the same, by looking the other's rows up in it.
 */
#include "control/expr/build.h"
#include "control/plan/side_inputs.h"
#include "control/transforms/join_settings.h"
#include "control/transforms/joining.h"
#include "control/transforms/transforms.h"
#include "dataplane/data/window.h"
#include "include/bounds.h"

/* One worker of each node builds a side input's table, while the others wait. */
#define SIDE_INPUT_RATIO 8
#define LARGEST_SIDE_INPUT_BYTES (64 * MIB)

struct join {
    struct planning *p;
    struct join_settings settings;
    size_t **columns; /* for each input and field: where it is in the rows that hold it now */
    bool *joined;     /* for each input */
};

/* One side of a join of two. */
struct operand {
    struct named_rows input;
    bool is_result; /* of joining several inputs */
    bool outer;
    Expr **keys;
    /* The fields that it must pass on, and where `join.columns` keeps each one's place. */
    Expr **values;
    size_t **places;
    size_t value_count;
};

static Expr *column_of(const struct join *j, const struct collection *rows,
                       struct input_field field)
{
    return field.index < 0
               ? expr_none(j->p->arena)
               : expr_column(j->p->arena, rows->type, j->columns[field.input][field.index]);
}

static bool is_field(struct input_field field, size_t input, size_t index)
{
    return field.input == input && field.index == (int)index;
}

/* Whether it is in the result, or in an equality with an input that is still to be joined. */
static bool is_needed(const struct join *j, size_t input, size_t index)
{
    const struct join_settings *s = &j->settings;
    bool needed = false;
    for (size_t i = 0; i < s->output_count; i++)
        needed |= is_field(s->outputs[i].from, input, index);
    for (const struct equality *e = s->equalities; e < s->equalities + s->equality_count; e++)
        needed |= (is_field(e->a, input, index) && !j->joined[e->b.input]) ||
                  (is_field(e->b, input, index) && !j->joined[e->a.input]);
    return needed;
}

static void add_values(const struct join *j, struct operand *to, size_t input)
{
    struct planning *p = j->p;
    for (size_t i = 0; i < p->inputs[input].rows.type->n_fields; i++) {
        if (!is_needed(j, input, i))
            continue;
        size_t count = to->value_count;
        ARENA_PUSH(p->arena, to->places, count, &j->columns[input][i]);
        ARENA_PUSH(p->arena, to->values, to->value_count,
                   column_of(j, &to->input.rows, (struct input_field){input, (int)i}));
    }
}

/* Returns how many keys there are, or 0 if they cannot be compared. */
static size_t add_keys(const struct join *j, struct operand *left, struct operand *right,
                       size_t next)
{
    const struct join_settings *s = &j->settings;
    left->keys = ARENA_ARRAY(j->p->arena, Expr *, s->equality_count);
    right->keys = ARENA_ARRAY(j->p->arena, Expr *, s->equality_count);
    size_t count = 0;
    for (const struct equality *e = s->equalities; e < s->equalities + s->equality_count; e++) {
        struct input_field old = e->a.input == next ? e->b : e->a;
        struct input_field new = e->a.input == next ? e->a : e->b;
        if (new.input != next || !j->joined[old.input])
            continue;
        left->keys[count] = column_of(j, &left->input.rows, old);
        right->keys[count] = column_of(j, &right->input.rows, new);
        if (!joining_unify(j->p, (Expr * *[]){&left->keys[count], &right->keys[count]}, 2, e->at))
            return 0;
        count++;
    }
    return count;
}

/* Returns the operator that takes the step's rows in. */
static Operator *join_by_shuffle(struct planning *p, const struct operand *operands,
                                 size_t key_count)
{
    planning_explain(p, "joins '%s' and '%s' by shuffling both", operands[0].input.name,
                     operands[1].input.name);
    struct side sides[2];
    size_t column = 0;
    for (size_t i = 0; i < 2; i++) {
        const struct operand *operand = &operands[i];
        Type *type = type_new(p->arena, KIND__ROW);
        for (size_t j = 0; j < operand->value_count; j++) {
            const Expr *value = operand->values[j];
            type_add_field(p->arena, type, operand->input.rows.type->fields[value->index]->name,
                           value->type);
            *operand->places[j] = column++;
        }
        sides[i] = (struct side){i ? "right" : "left", operand->input.rows, operand->keys,
                                 expr_row(p->arena, type, operand->values)};
    }
    const char **key_names = ARENA_ARRAY(p->arena, const char *, key_count);
    for (size_t i = 0; i < key_count; i++)
        key_names[i] = arena_printf(p->arena, "key%zu", i);
    Operator *grouping = joining_cogroup(p, sides, 2, key_names, key_count);
    if (!grouping)
        return NULL;

    const Type *type = type_concat(p->arena, sides[0].value->type, sides[1].value->type);
    Operator *op = planning_add(p, OPERATOR__KIND_PRODUCT, type, COLUMNS_ALL);
    op->product = PLAN_NEW(p->arena, Product, product);
    op->product->keeps_left = operands[0].outer;
    op->product->keeps_right = operands[1].outer;
    op->follows = true;
    return grouping;
}

static bool is_one_table(const struct collection *rows)
{
    return !rows->unbounded && windows_are_global(rows->windowing) && !rows->windowing->trigger;
}

static bool suits_side_input(const struct planning *p, const struct operand *small,
                             const struct operand *large)
{
    if (small->outer || small->is_result || !is_one_table(&small->input.rows) ||
        !is_one_table(&large->input.rows) || !side_input_is_independent(p, small->input.name))
        return false;
    uint64_t bytes = planning_source_bytes(p, &small->input.rows);
    return bytes <= LARGEST_SIDE_INPUT_BYTES &&
           bytes * SIDE_INPUT_RATIO <= planning_source_bytes(p, &large->input.rows);
}

static Operator *join_by_lookup(struct planning *p, const struct operand *small,
                                const struct operand *large, size_t key_count)
{
    planning_explain(p, "joins '%s' with '%s', which is small, as a side input", large->input.name,
                     small->input.name);
    struct side_request request = {&small->input, small->keys, key_count, small->values,
                                   .value_count = small->value_count};
    size_t *places = ARENA_ARRAY(p->arena, size_t, small->value_count);
    p->rows = large->input.rows;
    Operator *op = plan_lookup_in(p, &request, large->keys, places);
    op->lookup->keeps_unmatched = large->outer;
    op->lookup->as_grouping = true;
    for (size_t i = 0; i < small->value_count; i++)
        *small->places[i] = places[i];
    p->rows.shuffled = true;
    p->rows.shapeless = false;
    return op;
}

/* The first input that has an equality with one that is joined, or 0 if there is none. */
static size_t choose_next(const struct join *j)
{
    const struct join_settings *s = &j->settings;
    size_t next = 0;
    for (const struct equality *e = s->equalities; e < s->equalities + s->equality_count; e++) {
        size_t other = j->joined[e->a.input] ? e->b.input : e->a.input;
        if (j->joined[e->a.input] != j->joined[e->b.input] && (!next || other < next))
            next = other;
    }
    return next;
}

/* Joins one more input to `so_far`, which it then updates. */
static bool join_next(struct join *j, struct operand *so_far)
{
    struct planning *p = j->p;
    const struct join_settings *s = &j->settings;
    size_t next = choose_next(j);
    if (!next)
        return config_fail(&p->config, config_get(&p->config, "equalities"),
                           "the equalities do not connect '%s' with every other input. Add one "
                           "for each input that is left out.",
                           so_far->input.name);
    struct operand both[2] = {*so_far, {p->inputs[next], .outer = s->outer[next] || s->right}};
    struct operand *left = &both[0], *right = &both[1];
    size_t key_count = add_keys(j, left, right, next);
    if (!key_count)
        return false;
    j->joined[next] = true;
    for (size_t i = 0; i < p->input_count; i++)
        if (j->joined[i])
            add_values(j, i == next ? right : left, i);

    Operator *op = suits_side_input(p, right, left)   ? join_by_lookup(p, right, left, key_count)
                   : suits_side_input(p, left, right) ? join_by_lookup(p, left, right, key_count)
                                                      : join_by_shuffle(p, both, key_count);
    if (!op)
        return false;
    op->follows = so_far->is_result;
    so_far->input.rows = p->rows;
    so_far->input.name = arena_printf(p->arena, "%s+%s", left->input.name, right->input.name);
    so_far->is_result = true;
    so_far->outer |= s->outer[next];
    return true;
}

static bool plan_join(struct planning *p)
{
    struct join j = {
        .p = p,
        .columns = ARENA_ARRAY(p->arena, size_t *, p->input_count),
        .joined = arena_zalloc(p->arena, p->input_count),
    };
    if (!joining_check_inputs(p) || !join_settings_read(p, &j.settings))
        return false;
    for (size_t i = 0; i < p->input_count; i++) {
        const struct collection *rows = &p->inputs[i].rows;
        j.columns[i] = ARENA_ARRAY(p->arena, size_t, rows->type->n_fields);
        for (size_t field = 0; field < rows->type->n_fields; field++)
            j.columns[i][field] = field;
        if (j.settings.whole[i])
            planning_uses_every_field(p, rows);
    }

    struct operand so_far = {p->inputs[0], .outer = j.settings.outer[0] || j.settings.left};
    j.joined[0] = true;
    for (size_t i = 1; i < p->input_count; i++)
        if (!join_next(&j, &so_far))
            return false;

    struct selection result = {.type = type_new(p->arena, KIND__ROW)};
    Expr *overflow = NULL;
    for (size_t i = 0; i < j.settings.output_count; i++) {
        struct output_field field = j.settings.outputs[i];
        if (field.name)
            selection_add(p, &result, field.name, column_of(&j, &p->rows, field.from));
        else
            overflow = column_of(&j, &p->rows, field.from);
    }
    selection_finish(p, &result, overflow);
    return true;
}

const struct transform join_transform = {
    .name = "Join",
    .role = TRANSFORM_INNER,
    .keys = KEYS("equalities", "type", "fields"),
    .inputs_apart = true,
    .plan = plan_join,
};
