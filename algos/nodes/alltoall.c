/* Alltoall of small blocks, merged into one message from each node to each other node.
 *
 * Restrictions: none, but every block is copied four more times, so it suits small ones.
 * Cost: N (N - 1) messages of n^2 b bytes in all, where the host sends P (P - n) of b. */
#include "algos/nodes/merge.h"
#include "algos/nodes/nodes.h"

static void fill(struct pgs_plan *plan, const struct pgs_merge *merge, int rank, char *slot)
{
    pgs_block_read(&plan->op->send, rank, merge->at, slot, merge->slot);
}

static void empty(struct pgs_plan *plan, const struct pgs_merge *merge, int rank, const char *slot)
{
    pgs_block_write(&plan->op->recv, rank, merge->at, slot, merge->slot);
}

static size_t schedule(struct pgs_plan *plan, size_t at)
{
    size_t piece = pgs_piece(plan->op->bytes, at, plan->area / pgs_merge_slots(&plan->map));
    pgs_merge_exchange(plan, &(struct pgs_merge){piece, at, fill, empty, NULL});
    return pgs_next_round(at + piece, plan->op->bytes);
}

PGS_PLAN_ALGORITHM(pgs_nodes_alltoall, "nodes-alltoall", PGS_COLL_BIT(PGS_ALLTOALL));
