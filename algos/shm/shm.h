/* The shared-memory path, as the rest of pgshim sees it. board.h describes the protocol. */
#ifndef PGS_ALGOS_SHM_SHM_H
#define PGS_ALGOS_SHM_SHM_H

#include "core/engine/task.h"

extern const struct pgs_algorithm pgs_shm_alone, pgs_shm_eager, pgs_shm_tree, pgs_shm_relay,
    pgs_shm_stream, pgs_shm_fold, pgs_shm_split, pgs_shm_direct, pgs_shm_single_copy;

/* Takes the place of any of them for a call whose send and receive blocks differ in size. It fails,
 * and so do the peers, which would otherwise wait for this rank. */
extern const struct pgs_algorithm pgs_shm_refusal;

/* Tells the node of a collective that the host is about to run: see announce.c. */
extern const struct pgs_algorithm pgs_shm_announce;

/* Collective, after pgs_team_meet: makes team->shm. Returns NULL, or on all members the reason why
 * there is none. */
const char *pgs_shm_create(struct pgs_team *team);

/* Local: peers keep their own mappings. Takes a team without shm too. */
void pgs_shm_destroy(struct pgs_team *team);

/* The members on this node as a team of their own, and this rank's place among them. */
const struct pgs_facts *pgs_shm_facts(const struct pgs_shm *shm);
int pgs_shm_rank(const struct pgs_shm *shm);

/* All the memory that a mover copies to and from; NULL for a rank that is alone on its node. */
void *pgs_shm_segment(const struct pgs_shm *shm, size_t *bytes);

/* Lists the ranks that have not finished the last call that this one made. Calls no MPI. */
void pgs_shm_list_behind(const struct pgs_shm *shm, struct pgs_rank_list *behind);

/* Tells the node's other ranks that this one will join no more calls. */
void pgs_shm_give_up(struct pgs_shm *shm);

/* True for the first of the node's ranks to ask about the present call, so that one speaks for all.
 */
bool pgs_shm_claim_voice(struct pgs_shm *shm);

#endif
