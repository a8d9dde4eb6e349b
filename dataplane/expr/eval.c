/* Walking the tree of an expression. Its constant parts are evaluated once, as it is built. */
#include "dataplane/expr/eval.h"

#include "dataplane/expr/kernel.h"

struct node {
    ExprOp op;          /* LITERAL for whatever proved constant */
    struct node **args; /* their results go to `call.args` */
    struct call call;
    struct vec literal; /* one row, until spread() */
    bool is_spread;
    const struct vec *variable; /* where its LET keeps the value */
};

/* The LETs that enclose the node being built, innermost first. */
struct scope {
    struct node *let;
    const struct scope *outer;
};

struct program {
    struct arena arena;
    struct frame frame;
    const struct batch *batch;
    struct node *root;
};

static struct vec run_branching(struct program *program, struct node *node);

static ALWAYS_INLINE struct vec run(struct program *program, struct node *node)
{
    if (node->op == EXPR_OP__COLUMN)
        return program->batch->columns[node->call.expr->index];
    if (node->op == EXPR_OP__LITERAL)
        return node->literal;
    if (node->op == EXPR_OP__VARIABLE)
        return *node->variable;
    return run_branching(program, node);
}

static struct vec run_call(struct program *program, struct node *node)
{
    struct call *call = &node->call;
    const Expr *expr = call->expr;
    for (size_t i = 0; i < call->arg_count; i++)
        call->args[i] = run(program, node->args[i]);
    for (size_t i = 0; i < expr->n_if_none; i++)
        if (UNLIKELY(call->args[i].nulls) && expr->if_none[i][0])
            call_reject_nones(call, i);
    return call->kernel->column ? call->kernel->column(call) : call_each_row(call);
}

/* Narrows the active rows to those whose condition is `wanted`. False if that leaves none. */
static bool narrow(struct frame *frame, const uint8_t *outer, const uint8_t *condition,
                   uint8_t wanted)
{
    size_t count = frame->count;
    uint8_t *restrict active = arena_alloc(frame->arena, count);
    uint8_t any = 0;
    for (size_t row = 0; row < count; row++) {
        active[row] = (condition[row] == wanted) & (outer ? outer[row] : 1);
        any |= active[row];
    }
    frame->active = active;
    return any;
}

static struct vec run_choose(struct program *program, struct node *node)
{
    struct frame *frame = &program->frame;
    struct vec *args = node->call.args;
    const uint8_t *outer = frame->active;
    args[0] = run(program, node->args[0]);
    bool any_true = narrow(frame, outer, args[0].bools, 1);
    if (any_true)
        args[1] = run(program, node->args[1]);
    bool any_false = narrow(frame, outer, args[0].bools, 0);
    if (any_false || !any_true)
        args[2] = run(program, node->args[2]);
    frame->active = outer;
    return any_true && any_false ? node->call.kernel->column(&node->call) : args[any_true ? 1 : 2];
}

static struct vec row_times(const struct program *program, const Type *type)
{
    struct vec times = vec_new(program->frame.arena, type, program->batch->count);
    for (size_t row = 0; row < program->batch->count; row++)
        times.ints[row] = times_at(program->batch->timestamps, row);
    return times;
}

static struct vec run_branching(struct program *program, struct node *node)
{
    switch (node->op) {
    case EXPR_OP__CALL:
        return run_call(program, node);
    case EXPR_OP__CHOOSE:
        return run_choose(program, node);
    case EXPR_OP__LET:
        node->call.args[0] = run(program, node->args[0]);
        return run(program, node->args[1]);
    case EXPR_OP__WHOLE_ROW:
        return batch_as_vec(program->batch);
    case EXPR_OP__ROW_TIME:
        return row_times(program, node->call.expr->type);
    default:
        UNREACHABLE();
    }
}

static struct vec literal_of(struct arena *arena, const Expr *expr)
{
    if (expr->literal_case == EXPR__LITERAL__NOT_SET)
        return vec_new_null(arena, expr->type, 1);
    struct vec vec = vec_new(arena, expr->type, 1);
    if (expr->literal_case == EXPR__LITERAL_TEXT)
        vec.strs[0] =
            (struct str){arena_copy(arena, expr->text.data, expr->text.len), expr->text.len};
    else if (expr->literal_case == EXPR__LITERAL_REAL)
        vec.floats[0] = expr->real;
    else if (expr->type->kind == KIND__BOOL)
        vec.bools[0] = (uint8_t)expr->integer;
    else
        vec.ints[0] = expr->integer;
    return vec;
}

/* Repeats a constant for a whole batch, so that no kernel needs a second loop for constants. */
static void spread(struct program *program, struct node *node)
{
    static const uint32_t first_rows[BATCH_ROWS];
    if (node->op == EXPR_OP__LITERAL && !node->is_spread)
        node->literal = vec_take(&program->arena, &node->literal, first_rows, BATCH_ROWS);
    node->is_spread = true;
}

/* A constant that raises is left alone, to fail the rows that reach it. */
static bool fold(struct program *program, struct node *node)
{
    for (size_t i = 0; i < node->call.arg_count; i++)
        if (node->args[i]->op != EXPR_OP__LITERAL)
            return false;
    struct faults faults = {.arena = &program->arena, .row_count = 1};
    program->frame.faults = &faults;
    node->literal = run(program, node);
    program->frame.faults = NULL;
    if (!faults.failed_count)
        node->op = EXPR_OP__LITERAL;
    return !faults.failed_count;
}

static void prepare_call(struct arena *arena, struct node *node, const char *kernel)
{
    struct call *call = &node->call;
    call->kernel = kernel_find(kernel);
    call->constants = arena_zalloc(arena, call->arg_count * sizeof(struct value *));
    for (size_t i = 0; i < call->arg_count; i++)
        if (node->args[i]->op == EXPR_OP__LITERAL) {
            struct value constant = value_at(arena, &node->args[i]->literal, 0);
            call->constants[i] = arena_copy(arena, &constant, sizeof constant);
        }
    if (call->kernel->prepare)
        call->prepared = call->kernel->prepare(call, arena);
}

static struct node *build(struct program *program, const Expr *expr, const struct scope *scope)
{
    struct arena *arena = &program->arena;
    struct node *node = ARENA_NEW(arena, struct node);
    node->op = expr->op;
    node->args = ARENA_ARRAY(arena, struct node *, expr->n_args);
    node->call = (struct call){
        .expr = expr,
        .frame = &program->frame,
        .arg_count = expr->n_args,
        .args = ARENA_ARRAY(arena, struct vec, expr->n_args),
    };
    for (size_t i = 0; i < expr->n_args; i++) {
        bool is_body = expr->op == EXPR_OP__LET && i == 1;
        node->args[i] =
            build(program, expr->args[i], is_body ? &(struct scope){node, scope} : scope);
    }

    switch (expr->op) {
    case EXPR_OP__LITERAL:
        node->literal = literal_of(arena, expr);
        return node;
    case EXPR_OP__VARIABLE:
        while (scope && scope->let->call.expr->index != expr->index)
            scope = scope->outer;
        ASSERT(scope);
        node->variable = &scope->let->call.args[0];
        return scope->let->args[0]->op == EXPR_OP__LITERAL ? scope->let->args[0] : node;
    case EXPR_OP__LET:
        if (node->args[0]->op == EXPR_OP__LITERAL)
            return node->args[1];
        break;
    case EXPR_OP__CALL:
    case EXPR_OP__CHOOSE:
        prepare_call(arena, node, expr->op == EXPR_OP__CALL ? expr->kernel : "choose");
        if (fold(program, node))
            return node;
        break;
    default:
        break;
    }
    for (size_t i = 0; i < expr->n_args; i++)
        spread(program, node->args[i]);
    return node;
}

struct program *program_new(const Expr *expr)
{
    struct program *program = must_zalloc(sizeof *program);
    program->frame = (struct frame){.arena = &program->arena, .count = 1};
    program->root = build(program, expr, NULL);
    spread(program, program->root);
    return program;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    buffer_free(&program->frame.text);
    arena_free(&program->arena);
    free(program);
}

struct vec program_run(struct program *program, const struct batch *batch, struct faults *faults)
{
    program->batch = batch;
    program->frame.arena = faults->arena;
    program->frame.faults = faults;
    program->frame.count = batch->count;
    return run(program, program->root);
}
