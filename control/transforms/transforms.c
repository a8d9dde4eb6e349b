#include "control/transforms/transforms.h"

const struct transform *const all_transforms[] = {
    &assign_timestamps_transform,
    &combine_transform,
    &create_transform,
    &explode_transform,
    &filter_transform,
    &flatten_transform,
    &group_by_key_transform,
    &log_for_testing_transform,
    &map_to_fields_transform,
    &partition_transform,
    &read_from_json_transform,
    &read_from_text_transform,
    &read_from_udp_transform,
    &strip_error_metadata_transform,
    &top_transform,
    &window_into_transform,
    &write_to_json_transform,
    &write_to_text_transform,
    &write_to_udp_transform,
    NULL,
};
