/* A team's shared memory, as those see it who do not use its board. */
#ifndef PGS_CORE_SHM_SEGMENT_H
#define PGS_CORE_SHM_SEGMENT_H

#include "core/shm/share.h"

struct pgs_slot_pool;

/* Collective, after pgs_team_meet: makes team->shm. Returns NULL, or on all members the reason why
 * there is none. */
const char *pgs_shm_create(struct pgs_team *team, struct pgs_slot_pool *pool);

/* Local: peers keep their own mappings. Takes a team without shm too. */
void pgs_shm_destroy(struct pgs_team *team);

/* The members on this node as a team of their own. */
const struct pgs_facts *pgs_shm_facts(const struct pgs_shm *shm);

/* The memory that a mover copies to and from: the team's own, and the pool, which is the same for
 * all teams. Both are empty for a rank that is alone on its node. */
struct pgs_shared_range {
    void *start;
    size_t bytes, own_bytes;
};

struct pgs_shared_range pgs_shm_team_slots(const struct pgs_shm *shm);
struct pgs_shared_range pgs_shm_pool_slots(const struct pgs_shm *shm);

/* Lists the ranks that have not finished the last call that this one made. Calls no MPI. */
void pgs_shm_list_behind(const struct pgs_shm *shm, struct pgs_rank_list *behind);

/* A team's `list_missing`. */
void pgs_shm_list_missing(const struct pgs_task *task, struct pgs_rank_list *missing);

/* Tells the node's other ranks that this one will join no more calls. */
void pgs_shm_give_up(struct pgs_shm *shm);

/* True for the first of the node's ranks to ask about the present call, so that one speaks for all.
 */
bool pgs_shm_claim_voice(struct pgs_shm *shm);

#endif
