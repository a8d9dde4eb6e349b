#include "dataplane/runtime/numa.h"

#include <hwloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define ASSISTANT_NICENESS 10

static hwloc_topology_t topology;

bool numa_start(struct error *error)
{
    if (hwloc_topology_init(&topology) < 0 ||
        hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE) < 0 ||
        hwloc_topology_load(topology) < 0)
        return error_set(error, "cannot read the machine's topology: %m");
    return true;
}

#ifdef SANITIZED

static bool use_own_arena(unsigned node, struct error *error)
{
    (void)node, (void)error;
    return true;
}

#else

#include <jemalloc/jemalloc.h>

/* An arena's extents grow as it does, so a small job keeps small pages, and a steady footprint. */
#define HUGE_PAGE_EXTENT_BYTES (7 * 1024 * 1024UL)

/* jemalloc's own hooks, but for one: fresh address space is bound before anything touches it. */
struct node_hooks {
    extent_hooks_t hooks;
    extent_hooks_t *standard;
    hwloc_const_nodeset_t nodeset;
};

static void *alloc_on_node(extent_hooks_t *hooks, void *at, size_t size, size_t alignment,
                           bool *zero, bool *commit, unsigned arena)
{
    struct node_hooks *own = CONTAINER_OF(hooks, struct node_hooks, hooks);
    void *extent = own->standard->alloc(own->standard, at, size, alignment, zero, commit, arena);
    if (extent) {
        /* Both are wishes. Memory on another node, or in small pages, is only slower. */
        if (own->nodeset)
            hwloc_set_area_membind(topology, extent, size, own->nodeset, HWLOC_MEMBIND_BIND,
                                   HWLOC_MEMBIND_BYNODESET);
        if (size >= HUGE_PAGE_EXTENT_BYTES)
            madvise(extent, size, MADV_HUGEPAGE);
    }
    return extent;
}

static bool use_own_arena(unsigned node, struct error *error)
{
    /* An arena is never destroyed, so neither are its hooks. */
    struct node_hooks *own = must_zalloc(sizeof *own);
    hwloc_obj_t object = hwloc_get_numanode_obj_by_os_index(topology, node);
    own->nodeset = object ? object->nodeset : NULL;

    unsigned arena;
    size_t hooks_size = sizeof(void *), arena_size = sizeof arena;
    extent_hooks_t *hooks = &own->hooks;
    int status = mallctl("arena.0.extent_hooks", &own->standard, &hooks_size, NULL, 0);
    if (status == 0) {
        own->hooks = *own->standard;
        own->hooks.alloc = alloc_on_node;
        status = mallctl("arenas.create", &arena, &arena_size, &hooks, hooks_size);
    }
    if (status == 0)
        status = mallctl("thread.arena", NULL, NULL, &arena, arena_size);
    return status == 0 || error_set(error, "cannot create a jemalloc arena: %s", strerror(status));
}

#endif

bool numa_enter(const Placement *placement, struct error *error)
{
    hwloc_obj_t cpu = hwloc_get_pu_obj_by_os_index(topology, placement->cpu);
    if (!cpu || hwloc_set_cpubind(topology, cpu->cpuset, HWLOC_CPUBIND_THREAD) < 0)
        return error_set(error, "cannot pin a worker to CPU %u: %m", placement->cpu);
    return use_own_arena(placement->node, error);
}

void numa_assist(const Placement *placement)
{
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
    setpriority(PRIO_PROCESS, (id_t)gettid(), ASSISTANT_NICENESS);
    use_own_arena(placement->node, &(struct error){0});
}
