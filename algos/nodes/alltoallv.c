/* Alltoallv. No rank knows the others' sizes, so each block finds its own way. First comes a merged
 * alltoall of short slots, which hold a block's size and, if it fits, the block. Longer blocks then
 * go straight to their receivers: through shared memory, or in the host's messages.
 *
 * Restrictions: none.
 * Cost: N (N - 1) messages in all, and one more for each scratch area of a long block that leaves
 * its node. */
#include <string.h>

#include "algos/nodes/merge.h"
#include "algos/nodes/nodes.h"

/* Inside a node slots travel whole however little they hold, so together they have a budget. */
#define SLOTS_BUDGET (64 * PGS_KIB)
#define LONGEST_MERGED PGS_KIB
#define HEADER sizeof(int64_t)

static size_t longest_merged(const struct pgs_plan *plan)
{
    size_t slot = pgs_min(SLOTS_BUDGET, plan->area) / pgs_merge_slots(&plan->map);
    return pgs_min(pgs_max(slot, 2 * HEADER) - HEADER, LONGEST_MERGED);
}

static void fill(struct pgs_plan *plan, const struct pgs_merge *merge, int rank, char *slot)
{
    int64_t bytes = (int64_t)pgs_block_bytes(&plan->op->send, rank);
    memcpy(slot, &bytes, HEADER);
    if (bytes > 0 && HEADER + (size_t)bytes <= merge->slot)
        pgs_block_read(&plan->op->send, rank, 0, slot + HEADER, (size_t)bytes);
}

static bool fits(const struct pgs_plan *plan, int rank)
{
    return (size_t)plan->incoming[rank] <= pgs_block_bytes(&plan->op->recv, rank);
}

static void empty(struct pgs_plan *plan, const struct pgs_merge *merge, int rank, const char *slot)
{
    memcpy(&plan->incoming[rank], slot, HEADER);
    size_t bytes = (size_t)plan->incoming[rank];
    if (bytes > 0 && HEADER + bytes <= merge->slot && fits(plan, rank))
        pgs_block_write(&plan->op->recv, rank, 0, slot + HEADER, bytes);
}

static size_t used(const struct pgs_merge *merge, const char *slot)
{
    uint64_t bytes;
    memcpy(&bytes, slot, HEADER);
    return HEADER + (bytes <= merge->slot - HEADER ? bytes : 0);
}

/* A block that is too long still travels, or its sender and third ranks would wait for ever. */
static void check_room(struct pgs_plan *plan)
{
    for (int rank = 0; rank < plan->map.size; rank++)
        pgs_fitting_bytes(plan->task, rank, (size_t)plan->incoming[rank],
                          pgs_block_bytes(&plan->op->recv, rank));
}

/* The bytes that the merged round has left to send to a rank, and to receive from it. */
static size_t left_to(const struct pgs_plan *plan, int rank)
{
    size_t bytes = pgs_block_bytes(&plan->op->send, rank);
    return bytes > longest_merged(plan) ? bytes : 0;
}

static size_t left_from(const struct pgs_plan *plan, int rank)
{
    size_t bytes = (size_t)plan->incoming[rank];
    return bytes > longest_merged(plan) ? bytes : 0;
}

/* The caller's buffer, cut down to the long blocks of this node's ranks. */
static struct pgs_buffer near_blocks(struct pgs_plan *plan, struct pgs_buffer buffer,
                                     struct pgs_shares shares,
                                     size_t (*left)(const struct pgs_plan *, int))
{
    if (pgs_plan_turn(plan))
        for (int seat = 0; seat < plan->map.seats; seat++) {
            int rank = pgs_map_rank(&plan->map, plan->map.node, seat);
            size_t bytes = pgs_min(left(plan, rank), pgs_block_bytes(&buffer, rank));
            shares.counts[seat] = bytes > 0 ? (int64_t)pgs_div_up(bytes, buffer.type.size) : 0;
            shares.displs[seat] = pgs_ints_at(buffer.displs, rank);
        }
    return pgs_buffer_shared(buffer, shares);
}

static void exchange_near(struct pgs_plan *plan)
{
    struct pgs_op near = *plan->op;
    near.send = near_blocks(plan, near.send, plan->shares[0], left_to);
    near.recv = near_blocks(plan, near.recv, plan->shares[1], left_from);
    pgs_plan_inside(plan, &near);
}

/* Every rank meets each other rank once in `size` meetings, and both at the same one. That keeps
 * ranks with batches of different lengths from waiting for each other in a circle. */
struct batch {
    size_t offset; /* in each block */
    int meeting;
    size_t used[2]; /* of each scratch area */
    int peer;
    struct pgs_window out, in;
};

static struct pgs_window window_at(const struct pgs_buffer *buffer, int peer,
                                   const struct batch *batch, size_t bytes, char *stand_in,
                                   bool needs_stand_in)
{
    return needs_stand_in ? (struct pgs_window){stand_in, bytes, buffer, peer, batch->offset}
                          : pgs_window_at(buffer, peer, batch->offset, bytes, stand_in);
}

/* Moves on to the next meeting that has something to pass between nodes. Returns false at the end,
 * or if its pieces do not fit in what is left of the scratch areas. */
static bool next_meeting(const struct pgs_plan *plan, struct batch *batch)
{
    const struct pgs_op *op = plan->op;
    const struct pgs_map *map = &plan->map;
    for (; batch->meeting < map->size; batch->meeting++) {
        int peer = (batch->meeting - map->rank + map->size) % map->size;
        size_t out = pgs_piece(left_to(plan, peer), batch->offset, plan->area);
        size_t in = pgs_piece(left_from(plan, peer), batch->offset, plan->area);
        if (pgs_map_node_of(map, peer) == map->node || out + in == 0)
            continue;

        batch->out =
            window_at(&op->send, peer, batch, out, plan->scratch[0] + batch->used[0], op->in_place);
        batch->in = window_at(&op->recv, peer, batch, in, plan->scratch[1] + batch->used[1],
                              !fits(plan, peer));
        batch->used[0] += batch->out.buffer ? out : 0;
        batch->used[1] += batch->in.buffer ? in : 0;
        if (batch->used[0] > plan->area || batch->used[1] > plan->area)
            return false;
        batch->peer = peer;
        batch->meeting++;
        return true;
    }
    return false;
}

static void post_batch(struct pgs_plan *plan, struct batch batch)
{
    while (next_meeting(plan, &batch)) {
        pgs_window_send(plan, batch.peer, batch.out);
        pgs_window_receive(plan, batch.peer, batch.in);
    }
}

static size_t longest_left(const struct pgs_plan *plan)
{
    size_t longest = 0;
    for (int rank = 0; rank < plan->map.size; rank++)
        if (pgs_map_node_of(&plan->map, rank) != plan->map.node)
            longest = pgs_max(longest, pgs_max(left_to(plan, rank), left_from(plan, rank)));
    return longest;
}

/* After the merged round, `at` is 1 + the meetings so far, counted through all pieces. */
static size_t schedule(struct pgs_plan *plan, size_t at)
{
    if (at == 0) {
        pgs_merge_exchange(
            plan, &(struct pgs_merge){HEADER + longest_merged(plan), 0, fill, empty, used});
        if (pgs_plan_turn(plan))
            check_room(plan);
        return 1;
    }

    size_t size = (size_t)plan->map.size;
    size_t piece = (at - 1) / size;
    struct batch batch = {.offset = piece * plan->area, .meeting = (int)((at - 1) % size)};
    post_batch(plan, batch);
    if (at == 1)
        exchange_near(plan);
    pgs_plan_wait(plan);
    while (next_meeting(plan, &batch))
        if (fits(plan, batch.peer))
            pgs_window_store(plan, batch.in);
    return pgs_next_round(1 + piece * size + (size_t)batch.meeting,
                          1 + pgs_div_up(longest_left(plan), plan->area) * size);
}

PGS_PLAN_ALGORITHM(pgs_nodes_alltoallv, "nodes-alltoallv", PGS_COLL_BIT(PGS_ALLTOALLV));
