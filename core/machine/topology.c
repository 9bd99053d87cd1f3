/* Loads hwloc's view of the machine once, and answers the engine's questions about it. */
#include "core/machine/topology.h"

#include <pthread.h>
#include <sched.h>

#include "core/float_mode.h"

struct pgs_cpus pgs_cpus;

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

static struct pgs_caches caches_above(hwloc_obj_t object)
{
    struct pgs_caches caches = {.l1 = 32 * PGS_KIB, .l2 = 512 * PGS_KIB, .last = 8 * PGS_MIB};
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

void pgs_cpus_survey(void)
{
    hwloc_topology_t topology = pgs_topology();
    int last = topology ? hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology)) : -1;
    pgs_cpus.count = last < PGS_MOST_CPUS ? last + 1 : PGS_MOST_CPUS;
    for (int cpu = 0; cpu < pgs_cpus.count; cpu++) {
        hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology, (unsigned)cpu);
        pgs_cpus.each[cpu] = (struct pgs_cpu){pgs_place_of(topology, unit ? unit->cpuset : NULL),
                                              caches_above(unit)};
    }
}

/* The caches of the first CPU that this thread may run on, and the domains that all of them share.
 */
static struct pgs_cpu here(void)
{
    struct pgs_cpu found = {pgs_place_of(NULL, NULL), caches_above(NULL)};
    cpu_set_t bound[PGS_MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof bound, bound) != 0)
        return found;
    for (int cpu = 0, seen = 0; cpu < pgs_cpus.count; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof bound, bound))
            continue;
        if (seen++ == 0)
            found = pgs_cpus.each[cpu];
        for (int level = 0; level < PGS_PLACE_LEVELS; level++)
            if (found.place.domain[level] != pgs_cpus.each[cpu].place.domain[level])
                found.place.domain[level] = -1;
    }
    return found;
}

struct pgs_caches pgs_topology_caches(void)
{
    return here().caches;
}

struct pgs_place pgs_place_here(void)
{
    return here().place;
}
