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

/* For a ragged call: writes where the blocks lie into the slot of round 0. False until it can. */
bool pgs_across_list_blocks(struct pgs_shm *shm, const struct pgs_buffer *send);

/* Does some of the work, and returns whether that was all. Every peer must have opened the call. */
bool pgs_across_step(struct pgs_across *across, struct pgs_task *task);

#endif
