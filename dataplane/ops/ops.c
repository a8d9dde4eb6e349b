#include "dataplane/ops/ops.h"

#include "dataplane/net/tcp.h"
#include "dataplane/net/udp.h"

const struct op_class *op_class_of(const Operator *plan)
{
    switch (plan->kind_case) {
    case OPERATOR__KIND_ASSERT_EQUAL:
        return &assert_equal_op;
    case OPERATOR__KIND_ASSIGN_TIMESTAMPS:
        return &assign_timestamps_op;
    case OPERATOR__KIND_ASSIGN_WINDOWS:
        return &assign_windows_op;
    case OPERATOR__KIND_COMBINE:
        return &combine_op;
    case OPERATOR__KIND_CONSOLE_SINK:
        return &console_sink_op;
    case OPERATOR__KIND_DEAL:
        return &deal_op;
    case OPERATOR__KIND_DECODE:
        return &decode_op;
    case OPERATOR__KIND_ENCODE:
        return &encode_op;
    case OPERATOR__KIND_EXPAND_WINDOWS:
        return &expand_windows_op;
    case OPERATOR__KIND_EXPLODE:
        return &explode_op;
    case OPERATOR__KIND_EXTRACT_WINDOWING:
        return &extract_windowing_op;
    case OPERATOR__KIND_FILE_SINK:
        return &file_sink_op;
    case OPERATOR__KIND_FILE_SOURCE:
        return &file_source_op;
    case OPERATOR__KIND_FILTER:
        return &filter_op;
    case OPERATOR__KIND_LOOKUP:
        return &lookup_op;
    case OPERATOR__KIND_MEMORY_SOURCE:
        return &memory_source_op;
    case OPERATOR__KIND_PARTITION:
        return &partition_op;
    case OPERATOR__KIND_PRODUCT:
        return &product_op;
    case OPERATOR__KIND_PROJECT:
        return &project_op;
    case OPERATOR__KIND_SIDE_INPUT:
        return &side_input_op;
    case OPERATOR__KIND_SEQUENCE_SOURCE:
        return &sequence_source_op;
    case OPERATOR__KIND_TCP_SOURCE:
        return &tcp_source_op;
    case OPERATOR__KIND_UDP_SINK:
        return udp_sink_class(plan->udp_sink);
    case OPERATOR__KIND_UDP_SOURCE:
        return udp_source_class(plan->udp_source);
    case OPERATOR__KIND_VALIDATE:
        return &validate_op;
    default:
        UNREACHABLE();
    }
}
