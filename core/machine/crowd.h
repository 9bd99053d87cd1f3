/* Whether ranks outnumber the CPUs that they may use. */
#ifndef PGS_CORE_MACHINE_CROWD_H
#define PGS_CORE_MACHINE_CROWD_H

#include <sched.h>

#include "core/base.h"

/* The CPU time that one rank may use. */
struct pgs_allowance {
    cpu_set_t cpus;
    double quota;    /* in CPUs, the tightest of its control groups; 0 if there is none */
    uint64_t cgroup; /* a hash of the group that sets that quota */
};

void pgs_allowance_read(struct pgs_allowance *allowance);

/* Pure: for rank `me`, given all `count` ranks of its machine. Above 1 it is crowded. */
double pgs_ranks_per_cpu(const struct pgs_allowance *ranks, int count, int me);

/* Whether so many ranks of a team are short of CPUs that all should choose as if they were. */
static inline bool pgs_crowd_prevails(int crowded, int size)
{
    return 8 * crowded >= size;
}

/* A hash that is equal for all processes under one running kernel, whatever their namespaces. */
uint64_t pgs_machine_id(void);

#endif
