/* Kernels of different NCCL communicators must be launched in the same order on all GPUs, but
 * threads and asynchronous calls reach them in any order. So a process has one turn to use NCCL,
 * and a collective runs once all its ranks hold theirs.
 *
 * A collective asks only after all its ranks have entered it. Each process offers its turn to the
 * oldest ticket, and the ranks give theirs back unless all have got one. The oldest collective of
 * the job therefore gets every turn that it needs.
 *
 * Collectives in stream order are made in one order on all ranks, so they share the turn. */
#ifndef PGS_GPU_TURN_H
#define PGS_GPU_TURN_H

#include "core/base.h"

/* Zeroed, it is not in line. It must not move while it is. */
struct pgs_turn {
    bool in_line;
    int64_t ticket; /* equal on all ranks of the collective */
    struct pgs_turn *next;
};

/* Gets in line, and returns whether it holds the turn now. */
bool pgs_turn_try(struct pgs_turn *turn);

/* Both give the turn back, if it is held. The first stays in line. */
void pgs_turn_yield(struct pgs_turn *turn);
void pgs_turn_end(struct pgs_turn *turn);

/* Fails only while the turn is held. Nobody gets to hold it until all shares have ended. */
bool pgs_turn_share(void);
void pgs_turn_unshare(void);
bool pgs_turn_is_shared(void);

#endif
