/* direct and single-copy: the ranks reach into each other's buffers, with no copy in between.
 *
 * direct needs buffers from the heap, which peers map. single-copy also moves other data,
 * through the kernel's process_vm_readv and writev. Where the buffers lie is each rank's own
 * affair, so the ranks vote, and if one cannot take part, all run a pipeline instead. For blocks of
 * equal size.
 *
 *   round 0  each rank offers its buffers
 *   round 1  each tells whether it could map the others' (skipped for the kernel)
 *   round 2  each tells that it has finished with them, and whether the kernel allowed it
 *
 * Cost on n ranks with m bytes: three hops, and one copy of each byte, shared between its sender
 * and its receiver where one of them would be idle. In a reduction each rank reads m and writes at
 * most m, however large n is. */
#include "algos/shm/across.h"

enum round {
    OFFER,
    REACH,
    FINISH
};

/* Bits. The ranks take the best way that all of them offer. */
enum access {
    NONE = 0,
    KERNEL = 1,
    MAPPED = 2
};

/* The cell's data. Each verdict is written once, before its round is posted. */
struct PGS_MAY_ALIAS offer {
    char *send, *recv;
    unsigned char verdict[FINISH + 1]; /* enum access */
};

_Static_assert(sizeof(struct offer) <= PGS_CELL_BYTES, "an offer travels in the cell");

struct PGS_MAY_ALIAS direct {
    enum access access;
    enum round round;
    bool posted;
    int heard;
    struct pgs_across across;
};

static bool can_map(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && op->coll != PGS_BARRIER && !pgs_coll_is_ragged(op->coll);
}

static bool can_copy(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return can_map(op, facts) && !pgs_coll_reduces(op->coll);
}

static struct offer *offer_of(const struct pgs_shm *shm, int rank)
{
    return (struct offer *)pgs_board_cell(shm, rank)->data;
}

/* Peers read `send`. They write `recv` only where there is a root or a result to hand out. */
static bool peers_write(const struct pgs_op *op)
{
    return op->root != PGS_NO_ROOT || op->coll == PGS_ALLREDUCE;
}

static enum access access_to(struct pgs_shm *shm, const struct pgs_op *op,
                             const struct pgs_buffer *buffer, bool by_peers)
{
    if (buffer->blocks == 0)
        return MAPPED | KERNEL;
    if (!pgs_buffer_is_plain(buffer))
        return NONE;
    if (!by_peers)
        return MAPPED | KERNEL;
    const struct pgs_heap_key *heap =
        pgs_heap_holding(buffer->base, op->bytes * (size_t)buffer->blocks);
    if (heap && !shm->mine->heap.bytes)
        shm->mine->heap = *heap;
    return heap ? MAPPED | KERNEL : KERNEL;
}

static enum access make_offer(struct pgs_shm *shm, const struct pgs_op *op, bool may_use_kernel)
{
    struct offer *offer = offer_of(shm, shm->rank);
    offer->send = op->send.blocks > 0 ? op->send.base : NULL;
    offer->recv = op->recv.blocks > 0 && peers_write(op) ? op->recv.base : NULL;
    /* In place, these would overwrite blocks that peers have yet to read. */
    if (op->in_place && (op->coll == PGS_ALLTOALL || op->coll == PGS_REDUCE_SCATTER_BLOCK))
        return NONE;
    return (may_use_kernel ? MAPPED | KERNEL : MAPPED) &
           access_to(shm, op, &op->send, offer->send) & access_to(shm, op, &op->recv, offer->recv);
}

/* Notes where each rank's buffers are: in this process if mapped, otherwise in their own. */
static enum access reach(struct pgs_shm *shm, enum access access)
{
    for (int rank = 0; rank < shm->size; rank++) {
        struct pgs_peer *peer = &shm->peers[rank];
        const struct offer *offer = offer_of(shm, rank);
        const struct pgs_heap_key *heap = &shm->regions[rank].heap;
        peer->send = offer->send;
        peer->recv = offer->recv;
        if (!(access & MAPPED) || rank == shm->rank || (!offer->send && !offer->recv))
            continue;
        if (!peer->heap && !(peer->heap = pgs_heap_map(heap)))
            return NONE;
        if (offer->send)
            peer->send = peer->heap + ((uintptr_t)offer->send - heap->base);
        if (offer->recv)
            peer->recv = peer->heap + ((uintptr_t)offer->recv - heap->base);
    }
    return access;
}

static enum pgs_step fall_back(struct pgs_task *task)
{
    const struct pgs_algorithm *pipeline =
        task->team->select(task->op, &task->team->shm->facts, PGS_NEED_PIPELINE);
    pgs_board_end(task);
    task->algorithm = pipeline;
    task->detail = pipeline->name;
    return pipeline->start(task);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct direct *state = PGS_STATE(task, struct direct);
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    if (!state->posted) {
        if (state->round == OFFER && !pgs_board_cell_is_free(shm))
            return PGS_STEP_IDLE;
        if (state->round == OFFER)
            state->access =
                make_offer(shm, op, task->algorithm == &pgs_shm_single_copy && shm->single_copy);
        else if (state->round == REACH)
            state->access = reach(shm, state->access);
        else if (!pgs_across_step(&state->across, shm, op))
            return PGS_STEP_MOVED;
        else if (state->across.refused)
            state->access = NONE;
        offer_of(shm, shm->rank)->verdict[state->round] = state->access;
        if (state->round == OFFER)
            pgs_board_open(shm, 0, 1);
        else
            pgs_board_post(shm, state->round + 1);
        state->posted = true;
    }

    for (; state->heard < shm->size; state->heard++) {
        if (!pgs_board_await(task, state->heard, state->round + 1))
            return pgs_board_stalled(task);
        state->access &= offer_of(shm, state->heard)->verdict[state->round];
    }
    if (state->round == FINISH && state->access == NONE)
        shm->single_copy = false; /* no input has changed, so the pipeline can start afresh */
    if (state->access == NONE)
        return fall_back(task);
    if (state->round == FINISH) {
        task->detail = (state->access & MAPPED ? pgs_shm_direct : pgs_shm_single_copy).name;
        return pgs_board_end(task);
    }
    *state = (struct direct){
        .access = state->access,
        .round = state->round + 1,
        .across = {.mapped = state->access & MAPPED, .bypasses = pgs_result_bypasses(shm, op)}};
    if (state->round == REACH && !state->across.mapped) { /* nothing can fail, so no one waits */
        reach(shm, state->access);
        state->round = FINISH;
    }
    return PGS_STEP_MOVED;
}

static enum pgs_step start(struct pgs_task *task)
{
    *PGS_STATE(task, struct direct) = (struct direct){.round = OFFER};
    pgs_board_begin(task->team->shm, task->op);
    return step(task);
}

/* Once this rank has made its offer, peers may use its buffers whenever they get to it. */
static bool abandon(struct pgs_task *task)
{
    pgs_board_abandon(task);
    return !task->team->shm->opened;
}

#define DIRECT_ALGORITHM(name_, can_run_)                                                   \
    {                                                                                       \
        .name = (name_), .path = PGS_PATH_SHM, .takes_movers = true, .can_run = (can_run_), \
        .start = start, .step = step, .inspect = pgs_board_inspect, .abandon = abandon      \
    }

const struct pgs_algorithm pgs_shm_direct = DIRECT_ALGORITHM("direct", can_map);
const struct pgs_algorithm pgs_shm_single_copy = DIRECT_ALGORITHM("single-copy", can_copy);
