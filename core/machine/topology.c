/* Loads hwloc's view of the machine once, and answers the engine's questions about it. */
#include "core/machine/topology.h"

#include <pthread.h>

#include "core/float_mode.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hwloc_topology_t machine;
static bool tried;

/* Components that open displays or drivers, or that read devices. */
static const char *const unwanted_components[] = {"gl",   "opencl",    "cuda",
                                                  "rsmi", "levelzero", "pci"};

void pgs_topology_keep_quiet(hwloc_topology_t topology)
{
    /* Naming a component that is not installed fails, which does no harm. */
    for (size_t i = 0; i < PGS_COUNT_OF(unwanted_components); i++)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted_components[i]);

    /* The x86 component binds the calling thread to each CPU in turn; Linux tells all we need. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
}

static void trim(hwloc_topology_t topology)
{
    pgs_topology_keep_quiet(topology);
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "nvml");
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);

    /* With every CPU present, ranks in different cgroups number the domains alike. */
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x00020800
    if (hwloc_get_api_version() >= 0x00020800) /* the library may be older than the header */
        flags |= HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                 HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    hwloc_topology_set_flags(topology, flags);
}

static hwloc_topology_t load(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return NULL;
    trim(topology);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

hwloc_topology_t pgs_topology(void)
{
    pthread_mutex_lock(&lock);
    if (!tried) {
        struct pgs_float_mode mode = pgs_float_enter(); /* hwloc and its plug-ins may compute */
        machine = load();
        pgs_float_leave(mode);
    }
    tried = true;
    hwloc_topology_t topology = machine;
    pthread_mutex_unlock(&lock);
    return topology;
}

void pgs_topology_release(void)
{
    pthread_mutex_lock(&lock);
    if (machine)
        hwloc_topology_destroy(machine);
    machine = NULL;
    tried = false;
    pthread_mutex_unlock(&lock);
}

/* The CPUs that this thread may run on, which the caller frees; NULL if they are unknown. */
static hwloc_cpuset_t bound_cpus(hwloc_topology_t topology)
{
    hwloc_cpuset_t cpus = topology ? hwloc_bitmap_alloc() : NULL;
    if (cpus && hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) == 0 &&
        hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_topology_cpuset(topology)) == 0 &&
        !hwloc_bitmap_iszero(cpus))
        return cpus;
    hwloc_bitmap_free(cpus);
    return NULL;
}

struct pgs_caches pgs_topology_caches(void)
{
    struct pgs_caches caches = {.l1 = 32 * PGS_KIB, .l2 = 512 * PGS_KIB, .last = 8 * PGS_MIB};
    hwloc_topology_t topology = pgs_topology();
    hwloc_cpuset_t cpus = bound_cpus(topology);
    if (!cpus)
        return caches;

    hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(topology, (unsigned)hwloc_bitmap_first(cpus));
    for (; object; object = object->parent) {
        if (!hwloc_obj_type_is_dcache(object->type) || object->attr->cache.size == 0)
            continue;
        size_t bytes = (size_t)object->attr->cache.size;
        if (object->type == HWLOC_OBJ_L1CACHE)
            caches.l1 = bytes;
        else
            caches.last = bytes;
        if (object->type == HWLOC_OBJ_L2CACHE)
            caches.l2 = bytes;
    }
    hwloc_bitmap_free(cpus);
    return caches;
}

/* The smallest object of a type that holds all of `cpus`. Several NUMA nodes can: memory on the
 * package, or behind CXL, lies over the ordinary nodes. */
static int domain_of(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t cpus)
{
    hwloc_obj_t best = NULL;
    for (hwloc_obj_t object = hwloc_get_next_obj_by_type(topology, type, NULL); object;
         object = object->next_cousin)
        if (hwloc_bitmap_isincluded(cpus, object->cpuset) &&
            (!best || hwloc_bitmap_weight(object->cpuset) < hwloc_bitmap_weight(best->cpuset)))
            best = object;
    return best ? (int)best->logical_index : -1;
}

struct pgs_place pgs_place_of(hwloc_topology_t topology, hwloc_const_cpuset_t cpus)
{
    static const hwloc_obj_type_t types[PGS_PLACE_LEVELS] = {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE,
                                                             HWLOC_OBJ_L3CACHE};
    bool known = topology && cpus && !hwloc_bitmap_iszero(cpus);
    struct pgs_place place;
    for (int level = 0; level < PGS_PLACE_LEVELS; level++)
        place.domain[level] = known ? domain_of(topology, types[level], cpus) : -1;
    return place;
}

struct pgs_place pgs_place_here(void)
{
    hwloc_topology_t topology = pgs_topology();
    hwloc_cpuset_t cpus = bound_cpus(topology);
    struct pgs_place place = pgs_place_of(topology, cpus);
    hwloc_bitmap_free(cpus);
    return place;
}
