/* A team's shared memory, as those see it who do not use its board. */
#ifndef PGS_CORE_SHM_SEGMENT_H
#define PGS_CORE_SHM_SEGMENT_H

#include "core/engine/team.h"

/* Collective, after pgs_team_meet: makes team->shm. Returns NULL, or on all members the reason why
 * there is none. */
const char *pgs_shm_create(struct pgs_team *team);

/* Local: peers keep their own mappings. Takes a team without shm too. */
void pgs_shm_destroy(struct pgs_team *team);

/* Counts memory against PGSHIM_SHM_LIMIT, unless it would not fit; and undoes that. */
bool pgs_shm_book(size_t bytes);
void pgs_shm_unbook(size_t bytes);

/* The members on this node as a team of their own. */
const struct pgs_facts *pgs_shm_facts(const struct pgs_shm *shm);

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
