/* The multi-node path: shared memory inside each node, the host's messages between nodes.
 *
 * team->shm joins the members of this node, ranked in the team's order. An operation among them is
 * an ordinary task on the same team, with the node's ranks in its descriptor and an algorithm from
 * pgs_select_shm(op, pgs_shm_facts(team->shm)). */
#ifndef PGS_ALGOS_NODES_NODES_H
#define PGS_ALGOS_NODES_NODES_H

#include "algos/select.h"

/* Local, once team->shm exists: builds team->nodes. Fails only for lack of memory. */
bool pgs_nodes_create(struct pgs_team *team);
void pgs_nodes_destroy(struct pgs_team *team);

#endif
