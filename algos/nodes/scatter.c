/* Scatter. Each leader gets, in one message, its node's blocks and those of the nodes below it in a
 * binomial tree.
 *
 * Restrictions: none, but it copies each block at every level, so it suits small ones.
 * Cost: log N messages in a row, N - 1 in all, for each scratch area of P blocks. */
#include "algos/nodes/nodes.h"
#include "algos/nodes/pieces.h"

static void pack_ring(const struct pgs_plan *plan, char *pieces, size_t at, size_t piece)
{
    for (int index = 0; index < plan->map.size; index++)
        pgs_block_read(&plan->op->send, pgs_map_rank_from(&plan->map, plan->map.node, index), at,
                       pieces + (size_t)index * piece, piece);
}

static void pass_down(struct pgs_plan *plan, char *pieces, size_t piece)
{
    const struct pgs_map *map = &plan->map;
    int root = plan->op->root;
    struct pgs_limb limb = pgs_map_limb(map, root);
    if (limb.parent >= 0) {
        pgs_plan_receive(plan, pgs_map_leader(map, limb.parent, root), pieces,
                         pgs_map_span(map, map->node, limb.span) * piece);
        pgs_plan_wait(plan);
    }
    for (int distance = pgs_power_of_two_within(limb.span - 1); distance > 0; distance /= 2) {
        int child = pgs_map_after(map, map->node, distance);
        pgs_plan_send(plan, pgs_map_leader(map, child, root),
                      pieces + pgs_map_span(map, map->node, distance) * piece,
                      pgs_map_span(map, child, pgs_limb_child_span(limb, distance)) * piece);
    }
}

static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_op *op = plan->op;
    const struct pgs_map *map = &plan->map;
    int leader = pgs_map_leader(map, map->node, op->root);
    size_t most = plan->area / (size_t)map->size;
    size_t piece = pgs_piece(op->bytes, at, most);
    char *pieces = plan->scratch[0];

    if (map->rank == op->root && pgs_plan_turn(plan))
        pack_ring(plan, pieces, at, piece);
    if (map->rank == leader)
        pass_down(plan, pieces, piece);

    /* In place, the root's block is part of its input, which may be read-only. */
    struct pgs_window mine = {.data = plan->scratch[1]};
    if (map->rank != op->root || !op->in_place)
        mine = pgs_window_at(&op->recv, 0, at, piece, plan->scratch[1]);
    pgs_plan_around(plan, PGS_SCATTER, leader, pieces, mine.data, piece);
    pgs_window_store(plan, mine);
    return pgs_next_round_until_short(at, piece, most);
}

PGS_PLAN_ALGORITHM(pgs_nodes_scatter, "nodes-scatter", PGS_COLL_BIT(PGS_SCATTER));
