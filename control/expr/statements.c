/*
 * The statements of a def, as one expression. Each value that they compute is a LET, in order,
 * under the condition that a row reaches it; so nothing is compiled twice, however they branch.
 */
#include "control/expr/check.h"
#include "include/bounds.h"

struct exit {
    Expr *reached;
    Expr *value;
};

struct flow {
    struct checker *checker;
    const char *at;
    struct binding *bindings;
    size_t binding_count;
    struct exit *exits;
    size_t exit_count;
    Expr *reached; /* by which rows the next statement is; NULL for all of them */
    bool ended;    /* by none */
};

static Expr *keep(struct flow *flow, Expr *value)
{
    struct checker *checker = flow->checker;
    if (flow->binding_count == MAX_DEF_VALUES)
        return REFUSE(checker, flow->at, "the def is too long. Split it into steps.");
    struct binding binding = binding_open(checker, value);
    ARENA_PUSH(checker->arena, flow->bindings, flow->binding_count, binding);
    return binding.variable;
}

/* For the rows that reach the statement. */
static Expr *compute(struct flow *flow, Expr *value)
{
    struct arena *arena = flow->checker->arena;
    if (flow->reached && value->n_args)
        value = expr_choose(arena, flow->reached, value, expr_none(arena));
    return keep(flow, value);
}

static void leave(struct flow *flow, Expr *value)
{
    struct exit exit = {flow->reached, flow->reached ? compute(flow, value) : value};
    ARENA_PUSH(flow->checker->arena, flow->exits, flow->exit_count, exit);
    flow->ended = true;
}

static Expr *is_assigned(struct arena *arena, const struct local *local)
{
    return local && local->assigned ? local->assigned : expr_bool(arena, local);
}

/* Defines each name from `newest` back to `before`, as whichever side a row took. */
static void merge_locals(struct flow *flow, Expr *taken, const struct local *const sides[2],
                         const struct local *newest, const struct local *before)
{
    struct checker *checker = flow->checker;
    struct arena *arena = checker->arena;
    for (const struct local *local = newest; local != before; local = local->outer) {
        if (local_find(checker->locals, local->name) != local_find(before, local->name))
            continue;
        const struct local *yes = local_find(sides[0], local->name);
        const struct local *no = local_find(sides[1], local->name);
        Expr *value = yes && no ? compute(flow, expr_choose(arena, taken, yes->value, no->value))
                                : local->value;
        struct local *merged = local_define(checker, local->name, value);
        if (!yes || !no || yes->assigned || no->assigned)
            merged->assigned = keep(
                flow, expr_choose(arena, taken, is_assigned(arena, yes), is_assigned(arena, no)));
    }
}

static void run_block(struct flow *flow, const struct syntax *block);

static void run_branch(struct flow *flow, const struct syntax *branch)
{
    struct checker *checker = flow->checker;
    struct arena *arena = checker->arena;
    const struct local *before = checker->locals, *locals[2];
    Expr *outer = flow->reached, *reached[2];
    Expr *condition = expr_truth(arena, check(checker, branch->args[0]));
    Expr *taken = keep(flow, expr_and(arena, outer, condition));
    bool ended[2];
    for (size_t side = 0; side < 2; side++) {
        checker->locals = before;
        flow->reached = side ? keep(flow, expr_and(arena, outer, expr_not(arena, taken))) : taken;
        flow->ended = false;
        run_block(flow, branch->args[1 + side]);
        locals[side] = checker->locals;
        reached[side] = flow->reached;
        ended[side] = flow->ended;
    }
    flow->ended = ended[0] && ended[1];
    if (ended[0] || ended[1]) {
        checker->locals = locals[ended[0]];
        flow->reached = reached[ended[0]];
        return;
    }
    flow->reached = keep(flow, expr_choose(arena, taken, reached[0], reached[1]));
    checker->locals = before;
    for (size_t side = 0; side < 2; side++)
        merge_locals(flow, taken, locals, locals[side], before);
}

static void run_statement(struct flow *flow, const struct syntax *statement)
{
    struct checker *checker = flow->checker;
    flow->at = statement->at;
    if (statement->kind == SYNTAX_BRANCH) {
        run_branch(flow, statement);
        return;
    }
    Expr *value = check_maybe_text(checker, statement->args[statement->count - 1]);
    if (statement->kind == SYNTAX_RETURN) {
        leave(flow, value);
    } else if (statement->kind == SYNTAX_RAISE) {
        leave(flow, expr_raise(checker->arena, expr_str(checker->arena, value)));
    } else {
        Expr *fits = check_target(checker, statement->args[0], compute(flow, value));
        if (fits)
            compute(flow, fits);
    }
}

static void run_block(struct flow *flow, const struct syntax *block)
{
    for (size_t i = 0; i < block->count && !flow->ended; i++)
        run_statement(flow, block->args[i]);
}

Expr *check_block(struct checker *checker, const struct syntax *block)
{
    struct flow flow = {checker, .at = block->at};
    run_block(&flow, block);
    if (!flow.exit_count)
        return REFUSE(checker, block->at, "the def never returns a value.");
    Expr *result = flow.ended ? flow.exits[--flow.exit_count].value : expr_none(checker->arena);
    for (size_t i = flow.exit_count; i--;)
        result = expr_choose(checker->arena, flow.exits[i].reached, flow.exits[i].value, result);
    for (size_t i = flow.binding_count; i--;)
        result = binding_close(checker, flow.bindings[i], result);
    return result;
}
