/* The `metadata` of a network source: fields that say where and when a row came. */
#pragma once

#include "control/plan/planning.h"

#define ALL_METADATA (~0U)

/* Adds the fields to `record`. `allowed` has a bit for each Metadata that the source knows. */
void read_metadata(struct planning *p, UdpSource *source, Type *record, unsigned allowed);
