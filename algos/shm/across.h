/* A rank's part of a collective when it can reach its peers' buffers: see direct.c. */
#ifndef PGS_ALGOS_SHM_ACROSS_H
#define PGS_ALGOS_SHM_ACROSS_H

#include "algos/shm/blocks.h"

struct pgs_across {
    bool mapped;   /* shm->peers holds addresses in this process; otherwise in the peers' own */
    bool refused;  /* the kernel would not copy, so the output is incomplete */
    bool bypasses; /* see pgs_result_bypasses */
    size_t done;
};

/* Does some of the work, and returns whether that was all. Every peer must have opened the call. */
bool pgs_across_step(struct pgs_across *across, const struct pgs_shm *shm, const struct pgs_op *op);

#endif
