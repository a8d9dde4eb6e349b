#include "control/plan/cgroup.h"

#include <limits.h>
#include <stdio.h>

#include "dataplane/base/base.h"

#define MOUNT "/sys/fs/cgroup"

/* The file holds "max", a number, or a number and the period to divide it by. */
static uint64_t read_limit(const char *folder, const char *name)
{
    char path[2 * PATH_MAX], line[64] = "";
    snprintf(path, sizeof path, MOUNT "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    uint64_t amount = rest ? strtoull(line, &rest, 10) : 0;
    if (!amount)
        return UINT64_MAX;
    uint64_t period = strtoull(rest, NULL, 10);
    return period ? (amount + period - 1) / period : amount;
}

static uint64_t least_limit(const char *name)
{
    char line[PATH_MAX];
    uint64_t least = UINT64_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    while (groups && fgets(line, sizeof line, groups)) {
        if (strncmp(line, "0::", 3) != 0)
            continue;
        char *folder = line + 3;
        for (char *end = strchr(folder, '\n'); end; end = strrchr(folder, '/')) {
            *end = '\0';
            uint64_t limit = read_limit(folder, name);
            least = MIN(least, limit);
        }
    }
    if (groups)
        fclose(groups);
    return least;
}

uint64_t cgroup_cpu_limit(void)
{
    return least_limit("cpu.max");
}

uint64_t cgroup_memory_limit(void)
{
    return least_limit("memory.max");
}
