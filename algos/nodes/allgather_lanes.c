/* Long allgather and allgatherv. Each rank sends its block to the rank in the same seat on every
 * other node, and those share it with their nodes. So every rank drives the network, and no block
 * is repacked.
 *
 * Restrictions: none. Where a node lacks a seat, the seats wrap around.
 * Cost: each rank sends (N - 1) b bytes; a block enters a node once. */
#include "algos/nodes/nodes.h"
#include "algos/nodes/pieces.h"

/* A rank may take in several blocks at once, each perhaps through a stand-in. */
static size_t longest_piece(const struct pgs_plan *plan)
{
    size_t fewest = (size_t)plan->task->team->facts.fewest_per_node;
    return plan->area / pgs_div_up((size_t)plan->map.most, fewest);
}

static struct pgs_window arrival(const struct pgs_plan *plan, int node, int seat, size_t offset)
{
    const struct pgs_buffer *recv = &plan->op->recv;
    int rank = pgs_map_rank(&plan->map, node, seat);
    size_t most = longest_piece(plan);
    return pgs_window_at(recv, rank, offset, pgs_piece(pgs_block_bytes(recv, rank), offset, most),
                         plan->scratch[1] + (size_t)(seat / plan->map.seats) * most);
}

/* Hosts let a rank send less than all name for it. Such a rank sends its whole place in `recv`. */
static struct pgs_window departure(struct pgs_plan *plan, size_t offset)
{
    const struct pgs_op *op = plan->op;
    const int rank = plan->map.rank;
    const size_t sent = pgs_block_bytes(&op->send, 0), room = pgs_block_bytes(&op->recv, rank);
    if (sent >= room)
        return pgs_window_at(&op->send, 0, offset, pgs_piece(sent, offset, longest_piece(plan)),
                             plan->scratch[0]);
    if (offset == 0 && pgs_plan_turn(plan))
        pgs_block_copy(&op->recv, rank, &op->send, 0, 0, sent);
    return pgs_window_at(&op->recv, rank, offset, pgs_piece(room, offset, longest_piece(plan)),
                         plan->scratch[0]);
}

static void swap_piece(struct pgs_plan *plan, int from, int to, size_t offset)
{
    const struct pgs_map *map = &plan->map;
    for (int seat = map->seat; seat < pgs_map_seats(map, from); seat += map->seats)
        pgs_window_receive(plan, pgs_map_rank(map, from, seat), arrival(plan, from, seat, offset));
    pgs_window_send(plan, pgs_map_rank(map, to, map->seat % pgs_map_seats(map, to)),
                    departure(plan, offset));
    pgs_plan_wait(plan);
    for (int seat = map->seat; seat < pgs_map_seats(map, from); seat += map->seats)
        pgs_window_store(plan, arrival(plan, from, seat, offset));
}

static void share_out(const struct pgs_plan *plan, int node, int first)
{
    const struct pgs_map *map = &plan->map;
    const struct pgs_buffer *recv = &plan->op->recv;
    struct pgs_shares shares = plan->shares[0];
    for (int seat = 0; seat < map->seats; seat++) {
        shares.counts[seat] = shares.displs[seat] = 0;
        if (first + seat >= pgs_map_seats(map, node))
            continue;
        int rank = pgs_map_rank(map, node, first + seat);
        shares.counts[seat] = (int64_t)pgs_block_count(recv, rank);
        shares.displs[seat] =
            recv->displs.values ? pgs_ints_at(recv->displs, rank) : (int64_t)recv->count * rank;
    }
}

/* Each seat here shares the block of the seat `first` places further on `node`, if there is one. */
static void share(struct pgs_plan *plan, int node, int first)
{
    if (pgs_plan_turn(plan))
        share_out(plan, node, first);
    struct pgs_op inside = *plan->op;
    inside.coll = PGS_ALLGATHERV;
    inside.recv = pgs_buffer_shared(inside.recv, plan->shares[0]);
    if (node != plan->map.node) {
        inside.in_place = true;
        inside.send = (struct pgs_buffer){.base = pgs_block_start(&inside.recv, plan->map.seat),
                                          .count = pgs_block_count(&inside.recv, plan->map.seat),
                                          .type = inside.recv.type};
    }
    pgs_plan_inside(plan, &inside);
}

/* `at` counts pieces, through the nodes from the nearest before this one to the farthest. */
static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_map *map = &plan->map;
    size_t pieces = pgs_div_up(plan->op->bytes, longest_piece(plan));
    int distance = (int)(at / pieces) + 1;
    int from = pgs_map_after(map, map->node, -distance);

    swap_piece(plan, from, pgs_map_after(map, map->node, distance),
               at % pieces * longest_piece(plan));
    if (at == 0)
        share(plan, map->node, 0);
    if ((at + 1) % pieces == 0)
        for (int first = 0; first < pgs_map_seats(map, from); first += map->seats)
            share(plan, from, first);
    return pgs_next_round(at + 1, pieces * (size_t)(map->nodes - 1));
}

PGS_PLAN_ALGORITHM(pgs_nodes_allgather_lanes, "nodes-allgather-lanes",
                   PGS_COLL_BIT(PGS_ALLGATHER) | PGS_COLL_BIT(PGS_ALLGATHERV));
