/* The names of the machines that the ranks run on. */
#ifndef PGS_CORE_HOST_HOSTS_H
#define PGS_CORE_HOST_HOSTS_H

#include "core/error.h"

/* Collective over WORLD, once the nodes are known. */
bool pgs_hosts_learn(struct pgs_error *error);
void pgs_hosts_forget(void);

const char *pgs_host_of(int world_rank);

/* Ranks as a message names them, each with its rank in WORLD. Zero it to start. */
struct pgs_whereabouts {
    int count;
    struct {
        int rank, world_rank;
    } of[16];
    char text[320];
};

/* Leaves out a world rank of -1, a rank that is there already, and what does not fit. */
void pgs_whereabouts_add(struct pgs_whereabouts *ranks, int rank, int world_rank);

/* "; ranks 2, 5 are on node7, rank 9 is on node8", or "" for no rank. */
const char *pgs_whereabouts_text(struct pgs_whereabouts *ranks);

#endif
