/* Every operator that a plan can hold. */
#pragma once

#include "dataplane/runtime/op.h"

extern const struct op_class assert_equal_op;
extern const struct op_class assign_timestamps_op;
extern const struct op_class assign_windows_op;
extern const struct op_class combine_op;
extern const struct op_class console_sink_op;
extern const struct op_class deal_op;
extern const struct op_class decode_op;
extern const struct op_class encode_op;
extern const struct op_class expand_windows_op;
extern const struct op_class explode_op;
extern const struct op_class extract_windowing_op;
extern const struct op_class file_sink_op;
extern const struct op_class file_source_op;
extern const struct op_class filter_op;
extern const struct op_class lookup_op;
extern const struct op_class memory_source_op;
extern const struct op_class partition_op;
extern const struct op_class product_op;
extern const struct op_class project_op;
extern const struct op_class sequence_source_op;
extern const struct op_class side_input_op;
extern const struct op_class validate_op;

const struct op_class *op_class_of(const Operator *plan);
