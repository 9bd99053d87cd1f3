/* Allgather. Each leader collects its node's blocks, the leaders double what they hold with every
 * message (Bruck's algorithm), and each broadcasts the whole to its node.
 *
 * Restrictions: none.
 * Cost: log N messages in a row for each scratch area of P blocks; a block enters a node once. */
#include "algos/nodes/nodes.h"
#include "algos/nodes/pieces.h"

/* `pieces` holds the first `held` nodes of the ring from this one on, and gains the next ones. */
static void double_up(struct pgs_plan *plan, char *pieces, size_t piece, int held)
{
    const struct pgs_map *map = &plan->map;
    int from = pgs_map_after(map, map->node, held);
    int to = pgs_map_after(map, map->node, -held);
    int count = map->nodes - held < held ? map->nodes - held : held;
    pgs_plan_receive(plan, pgs_map_rank(map, from, 0),
                     pieces + pgs_map_span(map, map->node, held) * piece,
                     pgs_map_span(map, from, count) * piece);
    pgs_plan_send(plan, pgs_map_rank(map, to, 0), pieces,
                  pgs_map_span(map, map->node, count) * piece);
    pgs_plan_wait(plan);
}

static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_op *op = plan->op;
    const struct pgs_map *map = &plan->map;
    int leader = pgs_map_rank(map, map->node, 0);
    size_t piece = pgs_piece(op->bytes, at, plan->area / (size_t)map->size);
    char *pieces = plan->scratch[0];

    struct pgs_window mine = pgs_window_at(&op->send, 0, at, piece, plan->scratch[1]);
    pgs_window_load(plan, mine);
    pgs_plan_around(plan, PGS_GATHER, leader, mine.data, pieces, piece);
    for (int held = 1; map->rank == leader && held < map->nodes; held *= 2)
        double_up(plan, pieces, piece, held);
    pgs_plan_around(plan, PGS_BCAST, leader, pieces, pieces, (size_t)map->size * piece);
    pgs_plan_unpack_ring(plan, pieces, at, piece);
    return pgs_next_round(at + piece, op->bytes);
}

PGS_PLAN_ALGORITHM(pgs_nodes_allgather, "nodes-allgather", PGS_COLL_BIT(PGS_ALLGATHER));
