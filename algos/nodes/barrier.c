/* Barrier. A node's ranks report to their leader, the leaders tell each other by dissemination, and
 * each leader releases its node.
 *
 * Restrictions: none.
 * Cost: log N empty messages in a row, and two one-way steps inside the node. */
#include "algos/nodes/nodes.h"
#include "algos/nodes/pieces.h"

static size_t schedule(struct pgs_plan *plan, size_t at)
{
    (void)at;
    const struct pgs_map *map = &plan->map;
    int leader = pgs_map_rank(map, map->node, 0);

    /* A byte from each rank, because a collective without data need not wait for anyone. */
    pgs_plan_around(plan, PGS_GATHER, leader, plan->scratch[0], plan->scratch[1], 1);
    for (int distance = 1; map->rank == leader && distance < map->nodes; distance *= 2) {
        int from = pgs_map_rank(map, pgs_map_after(map, map->node, -distance), 0);
        int to = pgs_map_rank(map, pgs_map_after(map, map->node, distance), 0);
        pgs_plan_receive(plan, from, plan->scratch[0], 0);
        pgs_plan_send(plan, to, plan->scratch[1], 0);
        pgs_plan_wait(plan);
    }
    pgs_plan_around(plan, PGS_BCAST, leader, plan->scratch[0], plan->scratch[0], 1);
    return PGS_PLAN_END;
}

PGS_PLAN_ALGORITHM(pgs_nodes_barrier, "nodes-barrier", PGS_COLL_BIT(PGS_BARRIER));
