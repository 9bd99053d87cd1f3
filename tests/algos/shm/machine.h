/* A machine that hwloc describes, with ranks bound to its cores. */
#ifndef PGS_TESTS_ALGOS_SHM_MACHINE_H
#define PGS_TESTS_ALGOS_SHM_MACHINE_H

#include "tests/algos/shm/counts.h"

#define CHIPLETS "pack:2 numa:4 l3:2 core:8 pu:1"

enum placement {
    IN_BLOCKS, /* in the cores' order, spread over all of them */
    IN_TURN,   /* on the two halves of the machine in turn */
    UNBOUND,
    PLACEMENTS
};

extern struct machine {
    int ranks;
    struct pgs_place places[MOST_RANKS]; /* where each rank runs, even if it is not bound there */
} machine;

/* Takes an XML file or a synthetic description, and opens the node. */
void machine_start(const char *description, int ranks, enum placement placement);
void machine_stop(void);

#endif
