/* The multi-node path: shared memory inside each node, the host's messages between nodes.
 *
 * team->shm joins the members of this node, ranked in the team's order. An operation among them is
 * an ordinary task on the same team, with the node's ranks in its descriptor and an algorithm from
 * team->select, for pgs_shm_facts(team->shm). */
#ifndef PGS_ALGOS_NODES_NODES_H
#define PGS_ALGOS_NODES_NODES_H

#include "core/engine/task.h"

/* Local, once team->shm exists: builds team->nodes. Fails only for lack of memory. */
bool pgs_nodes_create(struct pgs_team *team);
void pgs_nodes_destroy(struct pgs_team *team);

/* Fails this rank's later calls, which could meet the messages of one that it has left out. */
void pgs_nodes_give_up(struct pgs_team *team);

/* The state of the team's current multi-node task. */
struct pgs_plan *pgs_nodes_plan(const struct pgs_team *team);

/* The algorithms, each in the file of its name. In their costs, N nodes hold P ranks, n of them on
 * each, and a block has b bytes. */
extern const struct pgs_algorithm pgs_nodes_barrier, pgs_nodes_bcast, pgs_nodes_leaders,
    pgs_nodes_lanes, pgs_nodes_reduce_scatter, pgs_nodes_gather, pgs_nodes_scatter,
    pgs_nodes_allgather, pgs_nodes_allgather_lanes, pgs_nodes_alltoall, pgs_nodes_alltoallv;

/* Takes the place of any of them for a call whose send and receive blocks differ in size. */
extern const struct pgs_algorithm pgs_nodes_refusal;

#endif
