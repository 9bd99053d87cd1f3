/* The machine, as hwloc sees it. */
#ifndef PGS_CORE_MACHINE_TOPOLOGY_H
#define PGS_CORE_MACHINE_TOPOLOGY_H

#include <hwloc.h>

#include "core/base.h"

/* This machine's CPUs, caches and memory, without I/O devices, loaded on first use; NULL if hwloc
 * fails. Thread-safe. */
hwloc_topology_t pgs_topology(void);
void pgs_topology_release(void);

/* Before a load: keeps hwloc from opening displays and drivers, and from moving the thread. It may
 * still ask NVML, which creates no CUDA context and knows the NVLinks. */
void pgs_topology_keep_quiet(hwloc_topology_t topology);

/* Bytes of each cache near a CPU. */
struct pgs_caches {
    size_t l1, l2, last;
};

/* The package, NUMA node and L3 cache that hold all of a rank's CPUs; -1 where none does. */
#define PGS_PLACE_LEVELS 3

struct pgs_place {
    int domain[PGS_PLACE_LEVELS];
};

struct pgs_place pgs_place_of(hwloc_topology_t topology, hwloc_const_cpuset_t cpus);

#define PGS_MOST_CPUS 8192

/* All that the engine needs of the topology, by the kernel's number of each CPU. It is plain data,
 * so one rank of a node can survey the machine for all. */
extern struct pgs_cpus {
    int count;
    struct pgs_cpu {
        struct pgs_place place;
        struct pgs_caches caches;
    } each[PGS_MOST_CPUS];
} pgs_cpus;

/* Fills pgs_cpus from pgs_topology(). */
void pgs_cpus_survey(void);

/* From pgs_cpus, for the CPUs that this thread may run on now. Unknown caches have usual sizes. */
struct pgs_caches pgs_topology_caches(void);
struct pgs_place pgs_place_here(void);

#endif
