#include "tests/algos/shm/machine.h"

#include <hwloc/glibc-sched.h>
#include <stdlib.h>

#include "tests/core/shm/node.h"
#include "tests/support/suite.h"

struct machine machine;

static hwloc_topology_t topology;
static hwloc_const_cpuset_t bindings[MOST_RANKS];

int __real_sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t *cpus);
int __wrap_sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t *cpus)
{
    if (!topology)
        return __real_sched_getaffinity(pid, bytes, cpus);
    return hwloc_cpuset_to_glibc_sched_affinity(topology, bindings[node_rank], cpus, bytes);
}

static hwloc_topology_t load(const char *description)
{
    const bool is_file = strstr(description, ".xml");
    const char *variable = is_file ? "HWLOC_XMLFILE" : "HWLOC_SYNTHETIC";
    setenv(variable, description, 1);
    pgs_cpus_survey();
    unsetenv(variable);
    ck_assert_msg(pgs_topology() && !hwloc_topology_is_thissystem(pgs_topology()),
                  "hwloc cannot read the machine '%s'", description);
    return pgs_topology();
}

void machine_start(const char *description, int ranks, enum placement placement)
{
    topology = load(description);
    const int cores = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
    ck_assert_msg(ranks >= 2 && ranks <= cores && ranks <= MOST_RANKS,
                  "the ranks must number from 2 to %d, and the machine has %d cores", MOST_RANKS,
                  cores);
    machine.ranks = ranks;
    for (int rank = 0; rank < ranks; rank++) {
        int order = placement == IN_TURN ? rank / 2 + rank % 2 * ((ranks + 1) / 2) : rank;
        hwloc_obj_t core =
            hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, (unsigned)(order * cores / ranks));
        machine.places[rank] = pgs_place_of(topology, core->cpuset);
        bindings[rank] = placement == UNBOUND ? hwloc_get_root_obj(topology)->cpuset : core->cpuset;
    }
    node_open(ranks);
}

void machine_stop(void)
{
    node_close();
    counts_forget_pages();
    topology = NULL;
    pgs_topology_release();
}
