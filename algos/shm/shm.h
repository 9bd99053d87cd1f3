/* The algorithms within one node. core/shm/board.h describes their protocol. */
#ifndef PGS_ALGOS_SHM_SHM_H
#define PGS_ALGOS_SHM_SHM_H

#include "core/engine/task.h"
#include "core/shm/segment.h"

extern const struct pgs_algorithm pgs_shm_alone, pgs_shm_eager, pgs_shm_ragged, pgs_shm_tree,
    pgs_shm_relay, pgs_shm_stream, pgs_shm_fold, pgs_shm_split, pgs_shm_chain, pgs_shm_direct,
    pgs_shm_single_copy;

/* Takes the place of any of them for a call whose send and receive blocks differ in size. It fails,
 * and so do the peers, which would otherwise wait for this rank. */
extern const struct pgs_algorithm pgs_shm_refusal;

/* Tells the node of a collective that the host is about to run: see announce.c. */
extern const struct pgs_algorithm pgs_shm_announce;

#endif
