/* Short reductions: reduce, allreduce and reduce_scatter. Each node reduces to its leader, the
 * leaders combine, and each broadcasts the result to its node. A reduce_scatter is an allreduce of
 * all blocks, of which each rank keeps its own.
 *
 * Restrictions: none, but one rank of each node does all the work between nodes.
 * Cost: log N messages of the whole vector in a row; two more unless N is a power of two. */
#include <string.h>

#include "algos/nodes/combine.h"
#include "algos/nodes/nodes.h"

/* `result` is bytes [offset, offset + bytes) of the reduced blocks. In place, this overwrites only
 * input that has been read. */
static void keep_own_block(const struct pgs_plan *plan, const char *result, size_t offset,
                           size_t bytes)
{
    const struct pgs_buffer *send = &plan->op->send;
    size_t block = (size_t)(pgs_block_start(send, plan->map.rank) - send->base);
    size_t first = pgs_max(block, offset);
    size_t end = pgs_min(block + pgs_block_bytes(send, plan->map.rank), offset + bytes);
    if (first < end)
        memcpy(plan->op->recv.base + (first - block), result + (first - offset), end - first);
}

/* `at` counts elements. */
static size_t schedule(struct pgs_plan *plan, size_t at)
{
    const struct pgs_op *op = plan->op;
    const struct pgs_map *map = &plan->map;
    struct pgs_partial partial = pgs_partial_of(op);
    int leader = pgs_map_leader(map, map->node, op->root);
    size_t total = pgs_buffer_bytes(&op->send) / partial.caller_unit;
    size_t count = pgs_piece(total, at, plan->area / partial.unit);
    size_t offset = at * partial.caller_unit;
    size_t bytes = count * partial.caller_unit;
    char *sum = plan->scratch[0];
    char *spare = plan->scratch[1];

    const char *input = pgs_partial_input(plan, at, count, spare);
    pgs_plan_inside(plan, &(struct pgs_op){.coll = PGS_REDUCE,
                                           .root = map->seat_of[leader],
                                           .reduction = partial.reduction,
                                           .send = pgs_even_blocks(input, count, partial.unit),
                                           .recv = pgs_even_blocks(sum, count, partial.unit)});
    if (map->rank == leader)
        pgs_combine(plan, PGS_LEADERS, sum, spare, count);
    if (op->coll == PGS_REDUCE && map->rank != op->root)
        return pgs_next_round(at + count, total);

    char *result = pgs_coll_is_personalized(op->coll) ? spare : op->recv.base + offset;
    if (map->rank == leader && pgs_plan_turn(plan))
        pgs_partial_end(plan, result, sum, count);
    if (op->coll != PGS_REDUCE)
        pgs_plan_around(plan, PGS_BCAST, leader, result, result, bytes);
    if (pgs_coll_is_personalized(op->coll) && pgs_plan_turn(plan))
        keep_own_block(plan, result, offset, bytes);
    return pgs_next_round(at + count, total);
}

PGS_PLAN_ALGORITHM(pgs_nodes_leaders, "nodes-leaders", PGS_REDUCTIONS & ~PGS_SCANS);
