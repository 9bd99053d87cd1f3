/* Gather, scatter, allgather and alltoall in all their forms: each block that is not empty is one
 * message, and all go in one round. Only a long alltoall in place takes several.
 *
 * Cost: up to n messages each way. */
#include "algos/messages/progress.h"
#include "algos/messages/rounds.h"
#include "algos/schedules/schedules.h"

/* A round of an alltoall in place takes no more blocks once it has copied this much. */
#define ENOUGH_COPIED PGS_MIB

struct PGS_MAY_ALIAS swaps {
    int turn;
};

PGS_INLINE struct pgs_buffer block_for(const struct pgs_buffer *buffer, int peer)
{
    return pgs_block_as_buffer(buffer, pgs_block_of(buffer, peer));
}

static void send_to(struct pgs_task *task, int peer)
{
    const struct pgs_buffer block = block_for(&task->op->send, peer);
    if (pgs_block_bytes(&block, 0) > 0)
        pgs_round_send(task, peer, &block);
}

static void receive_from(struct pgs_task *task, int peer)
{
    const struct pgs_buffer block = block_for(&task->op->recv, peer);
    if (pgs_block_bytes(&block, 0) > 0)
        pgs_round_receive(task, peer, &block);
}

static void copy_own_block(struct pgs_task *task)
{
    const int rank = task->team->rank;
    const struct pgs_buffer from = block_for(&task->op->send, rank);
    const struct pgs_buffer to = block_for(&task->op->recv, rank);
    if (atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed))
        pgs_messages_push(); /* so that the peers have work meanwhile */
    const size_t bytes =
        pgs_fitting_bytes(task, rank, pgs_block_bytes(&from, 0), pgs_block_bytes(&to, 0));
    if (pgs_buffer_is_plain(&from) && pgs_buffer_is_plain(&to))
        pgs_result_copy(&task->team->messages.channels[rank]->result_filler,
                        bytes >= pgs_channels.uncached_bytes, to.base, from.base, bytes);
    else
        pgs_block_copy(&to, 0, &from, 0, 0, bytes);
}

/* A block that is replaced goes from a copy. Two ranks swap theirs in the turn that is the sum of
 * their numbers, so the earliest open turn can always end, wherever each rank cuts its rounds. */
static enum pgs_step swap_blocks(struct pgs_task *task)
{
    struct swaps *swaps = PGS_STATE(task, struct swaps);
    const int rank = task->team->rank, size = task->team->facts.size;
    for (size_t copied = 0; swaps->turn < size && copied < ENOUGH_COPIED; swaps->turn++) {
        const int peer = (swaps->turn + size - rank) % size;
        if (peer == rank)
            continue;
        const struct pgs_buffer block = block_for(&task->op->send, peer);
        const size_t bytes = pgs_block_bytes(&block, 0);
        if (bytes > 0)
            pgs_round_send_copy(task, peer, &block);
        receive_from(task, peer);
        copied += bytes;
    }
    return swaps->turn < size ? PGS_STEP_MOVED : PGS_STEP_DONE;
}

/* Each rank begins with the next, so that they do not all turn to one at a time. */
static enum pgs_step start(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const int rank = task->team->rank, size = task->team->facts.size;
    if (op->in_place && pgs_coll_is_personalized(op->coll) && pgs_coll_collects(op->coll)) {
        PGS_STATE(task, struct swaps)->turn = 0;
        return swap_blocks(task);
    }
    for (int distance = 1; op->send.blocks > 0 && distance < size; distance++) {
        const int peer = pgs_rank_after(task->team, rank, distance);
        if (!pgs_coll_fans_in(op->coll) || peer == op->root)
            send_to(task, peer);
    }
    for (int peer = 0; op->recv.blocks > 0 && peer < size; peer++)
        if (peer != rank && (!pgs_coll_fans_out(op->coll) || peer == op->root))
            receive_from(task, peer);
    if (op->send.blocks > 0 && op->recv.blocks > 0 && !op->in_place)
        copy_own_block(task);
    return PGS_STEP_DONE;
}

const struct pgs_algorithm pgs_schedule_blocks = {
    .name = "pairwise", .path = PGS_PATH_SHM, .start = start, .step = swap_blocks};
