/* Broadcast. The leaders pass the first pieces down a binomial tree, and the rest along a chain
 * once there are so many that the chain is sooner done. While a leader takes in one piece, it
 * passes the one before to its children and to its own node. A piece's way depends only on its
 * number, and the last is always short, so a rank that expects another size finds a message of the
 * wrong length.
 *
 * Restrictions: none.
 * Cost: for s pieces, the time of min(s log N, s + 2 N) of them; b bytes enter each node once. */
#include "algos/nodes/nodes.h"
#include "algos/nodes/pieces.h"

/* A chain is a tree in which each node heads only the next. */
static struct pgs_limb limb_for(const struct pgs_map *map, int root, size_t piece)
{
    size_t pieces = piece + 1;
    size_t depth = (size_t)__builtin_ctz((unsigned)pgs_power_of_two_within(2 * map->nodes - 1));
    if (pieces * depth <= pieces + (size_t)map->nodes - 2)
        return pgs_map_limb(map, root);
    int top = pgs_map_node_of(map, root);
    return (struct pgs_limb){.parent = map->node == top ? -1 : pgs_map_after(map, map->node, -1),
                             .span = pgs_map_after(map, map->node, 1) == top ? 1 : 2};
}

static struct pgs_window window_for(const struct pgs_plan *plan, size_t piece)
{
    const struct pgs_op *op = plan->op;
    size_t offset = piece * plan->area;
    return pgs_window_at(plan->map.rank == op->root ? &op->send : &op->recv, 0, offset,
                         pgs_piece(op->bytes, offset, plan->area), plan->scratch[piece % 2]);
}

static void pass_on(struct pgs_plan *plan, struct pgs_limb limb, int leader,
                    struct pgs_window window)
{
    const struct pgs_map *map = &plan->map;
    int root = plan->op->root;
    if (map->rank == root)
        pgs_window_load(plan, window);
    if (map->rank == leader)
        for (int distance = pgs_power_of_two_within(limb.span - 1); distance > 0; distance /= 2)
            pgs_plan_send(plan, pgs_map_leader(map, pgs_map_after(map, map->node, distance), root),
                          window.data, window.bytes);
    pgs_plan_around(plan, PGS_BCAST, leader, window.data, window.data, window.bytes);
    if (map->rank != root)
        pgs_window_store(plan, window);
}

/* `at` is the piece to take in. */
static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_map *map = &plan->map;
    int root = plan->op->root;
    int leader = pgs_map_leader(map, map->node, root);
    size_t pieces = plan->op->bytes / plan->area + 1;
    struct pgs_limb limb = limb_for(map, root, at);

    if (at < pieces && map->rank == leader && limb.parent >= 0) {
        struct pgs_window window = window_for(plan, at);
        pgs_plan_receive(plan, pgs_map_leader(map, limb.parent, root), window.data, window.bytes);
    }
    if (at > 0)
        pass_on(plan, limb_for(map, root, at - 1), leader, window_for(plan, at - 1));
    return pgs_next_round(at + 1, pieces + 1);
}

PGS_PLAN_ALGORITHM(pgs_nodes_bcast, "nodes-bcast", PGS_COLL_BIT(PGS_BCAST));
