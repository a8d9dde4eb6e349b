/* Kinds of operator that control treats alike. */
#pragma once

#include <stdbool.h>
#include <unistd.h>

#include "include/plan.pb-c.h"

static inline bool op_is_shuffle(const Operator *op)
{
    return op->kind_case == OPERATOR__KIND_COMBINE || op->kind_case == OPERATOR__KIND_DEAL;
}

/* A sink on a branch of its step, which passes the rows on too. */
static inline bool op_only_watches(const Operator *op)
{
    return op->kind_case == OPERATOR__KIND_ASSERT_EQUAL ||
           (op->kind_case == OPERATOR__KIND_CONSOLE_SINK && op->console_sink->fd == STDERR_FILENO);
}

static inline bool op_is_sink(const Operator *op)
{
    return op_only_watches(op) || op->kind_case == OPERATOR__KIND_FILE_SINK ||
           op->kind_case == OPERATOR__KIND_CONSOLE_SINK || op->kind_case == OPERATOR__KIND_UDP_SINK;
}
