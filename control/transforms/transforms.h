/* Every transform that a pipeline can name. */
#pragma once

#include "control/plan/planning.h"

extern const struct transform assert_equal_transform;
extern const struct transform assign_timestamps_transform;
extern const struct transform co_group_by_key_transform;
extern const struct transform combine_transform;
extern const struct transform create_transform;
extern const struct transform deduplicate_transform;
extern const struct transform explode_transform;
extern const struct transform extract_windowing_info_transform;
extern const struct transform filter_transform;
extern const struct transform flatten_transform;
extern const struct transform generate_sequence_transform;
extern const struct transform group_by_key_transform;
extern const struct transform group_into_batches_transform;
extern const struct transform join_transform;
extern const struct transform log_for_testing_transform;
extern const struct transform lookup_transform;
extern const struct transform map_to_fields_transform;
extern const struct transform partition_transform;
extern const struct transform read_from_csv_transform;
extern const struct transform read_from_files_transform;
extern const struct transform read_from_json_transform;
extern const struct transform read_from_tcp_transform;
extern const struct transform read_from_text_transform;
extern const struct transform read_from_udp_transform;
extern const struct transform reshuffle_transform;
extern const struct transform strip_error_metadata_transform;
extern const struct transform top_transform;
extern const struct transform validate_with_schema_transform;
extern const struct transform window_into_transform;
extern const struct transform write_to_csv_transform;
extern const struct transform write_to_files_transform;
extern const struct transform write_to_json_transform;
extern const struct transform write_to_text_transform;
extern const struct transform write_to_udp_transform;

/* All of them, then NULL. */
extern const struct transform *const all_transforms[];

/* For a step that sees windows one at a time: copies each row into its overlapping windows. */
void plan_one_row_per_window(struct planning *p);
