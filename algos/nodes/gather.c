/* Gather. Each leader collects its node's blocks and those of the nodes below it in a binomial
 * tree, and sends them up in one message.
 *
 * Restrictions: none, but it copies each block at every level, so it suits small ones.
 * Cost: log N messages in a row, N - 1 in all, for each scratch area of P blocks. */
#include "algos/nodes/nodes.h"
#include "algos/nodes/pieces.h"

static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_op *op = plan->op;
    const struct pgs_map *map = &plan->map;
    int leader = pgs_map_leader(map, map->node, op->root);
    struct pgs_limb limb = pgs_map_limb(map, op->root);
    size_t most = plan->area / (size_t)map->size;
    size_t piece = pgs_piece(op->bytes, at, most);
    char *pieces = plan->scratch[0];

    for (int distance = 1; map->rank == leader && distance < limb.span; distance *= 2) {
        int child = pgs_map_after(map, map->node, distance);
        pgs_plan_receive(plan, pgs_map_leader(map, child, op->root),
                         pieces + pgs_map_span(map, map->node, distance) * piece,
                         pgs_map_span(map, child, pgs_limb_child_span(limb, distance)) * piece);
    }
    struct pgs_window mine = pgs_window_at(&op->send, 0, at, piece, plan->scratch[1]);
    pgs_window_load(plan, mine);
    pgs_plan_around(plan, PGS_GATHER, leader, mine.data, pieces, piece);
    pgs_plan_wait(plan);

    if (map->rank == op->root)
        pgs_plan_unpack_ring(plan, pieces, at, piece);
    else if (map->rank == leader)
        pgs_plan_send(plan, pgs_map_leader(map, limb.parent, op->root), pieces,
                      pgs_map_span(map, map->node, limb.span) * piece);
    return pgs_next_round_until_short(at, piece, most);
}

PGS_PLAN_ALGORITHM(pgs_nodes_gather, "nodes-gather", PGS_COLL_BIT(PGS_GATHER));
