/* Kinds of operator that control treats alike. */
#pragma once

#include <stdbool.h>
#include <unistd.h>

#include "include/plan.pb-c.h"

static inline bool op_is_shuffle(const Operator *op)
{
    return op->kind_case == OPERATOR__KIND_COMBINE || op->kind_case == OPERATOR__KIND_DEAL;
}

static inline bool op_is_sink(const Operator *op)
{
    return op->kind_case == OPERATOR__KIND_FILE_SINK ||
           op->kind_case == OPERATOR__KIND_CONSOLE_SINK || op->kind_case == OPERATOR__KIND_UDP_SINK;
}

static inline bool op_is_log(const Operator *op)
{
    return op->kind_case == OPERATOR__KIND_CONSOLE_SINK && op->console_sink->fd == STDERR_FILENO;
}
