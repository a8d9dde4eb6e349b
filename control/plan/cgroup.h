/* What a container or a systemd unit allows this process: the least along its cgroup's path. */
#pragma once

#include <stdint.h>

/* Each is UINT64_MAX when there is no limit. */
uint64_t cgroup_cpu_limit(void);
uint64_t cgroup_memory_limit(void);
