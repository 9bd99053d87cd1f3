/* direct and single-copy: the ranks reach into each other's buffers, with no copy in between.
 *
 * direct needs buffers from the heap, which peers map. single-copy also moves other data, through
 * the kernel's process_vm_readv and writev. Where the buffers lie is each rank's own affair, so the
 * ranks vote, and if one cannot take part, all run a pipeline instead. For blocks of equal size.
 *
 *   round 0  each rank offers its buffers
 *   round 1  each tells whether it can reach the others'
 *   round 2  each tells that it has finished with them, and whether the kernel allowed it
 *
 * Cost on n ranks with m bytes: three hops, and one copy of each byte, shared between its sender
 * and its receiver where one of them would be idle. In a reduction each rank reads m and writes at
 * most m, however large n is. */
#include <sys/uio.h>

#include "algos/kernels/kernels.h"
#include "algos/shm/board.h"
#include "algos/shm/heap.h"

#define STEP_BYTES (2 * PGS_MIB)  /* the most that one step moves for one peer */
#define FOLD_BYTES (16 * PGS_KIB) /* a result stays in the L1 cache while it is handed out */

enum round {
    OFFER,
    REACH,
    FINISH
};

/* From worst to best; the ranks take the worst that any of them offers. */
enum access {
    NONE,
    KERNEL,
    MAPPED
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
    size_t done; /* bytes of this rank's part of each block */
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
        return MAPPED;
    if (!pgs_buffer_is_plain(buffer))
        return NONE;
    if (!by_peers)
        return MAPPED;
    const struct pgs_heap_key *heap =
        pgs_heap_holding(buffer->base, op->bytes * (size_t)buffer->blocks);
    if (heap && !shm->mine->heap.bytes)
        shm->mine->heap = *heap;
    return heap ? MAPPED : KERNEL;
}

static enum access make_offer(struct pgs_shm *shm, const struct pgs_op *op)
{
    struct offer *offer = offer_of(shm, shm->rank);
    offer->send = op->send.blocks > 0 ? op->send.base : NULL;
    offer->recv = op->recv.blocks > 0 && peers_write(op) ? op->recv.base : NULL;
    /* In place, these would overwrite blocks that peers have yet to read. */
    if (op->in_place && (op->coll == PGS_ALLTOALL || op->coll == PGS_REDUCE_SCATTER_BLOCK))
        return NONE;
    return (enum access)pgs_min(access_to(shm, op, &op->send, offer->send),
                                access_to(shm, op, &op->recv, offer->recv));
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
        if (access != MAPPED || rank == shm->rank || (!offer->send && !offer->recv))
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

/* Copies a part of the block that goes from one rank to another; this rank is either or both. */
static void copy_part(struct direct *state, const struct pgs_shm *shm, const struct pgs_op *op,
                      int sender, int receiver, size_t offset, size_t bytes)
{
    bool collects = !pgs_coll_fans_out(op->coll);
    char *from = sender == shm->rank ? op->send.base : shm->peers[sender].send;
    char *to = receiver == shm->rank ? op->recv.base : shm->peers[receiver].recv;
    struct iovec in = {
        from + (pgs_coll_deals(op->coll) ? op->bytes * (size_t)receiver : 0) + offset, bytes};
    struct iovec out = {to + (collects ? op->bytes * (size_t)sender : 0) + offset, bytes};
    if (state->access == MAPPED || sender == receiver) {
        pgs_copy(out.iov_base, in.iov_base, bytes);
    } else if (state->access == KERNEL) {
        ssize_t copied = sender == shm->rank
                             ? process_vm_writev(shm->regions[receiver].pid, &in, 1, &out, 1, 0)
                             : process_vm_readv(shm->regions[sender].pid, &out, 1, &in, 1, 0);
        if (copied != (ssize_t)bytes)
            state->access = NONE;
    }
}

/* The start of each block that the root copies itself, so that all ranks finish together. In a
 * gather or scatter it also has its own block, but a peer's copy through the kernel is half as
 * fast. */
static size_t roots_share(const struct direct *state, const struct pgs_shm *shm,
                          const struct pgs_op *op)
{
    size_t share = op->bytes / (size_t)shm->size;
    if (op->coll != PGS_BCAST)
        share = state->access == KERNEL ? share / 2 : 0;
    return share / 4096 * 4096;
}

/* This rank's copies within [offset, end) of the blocks. */
static void move(struct direct *state, const struct pgs_shm *shm, const struct pgs_op *op,
                 size_t offset, size_t end)
{
    const int me = shm->rank;
    if (pgs_keeps_own_block(op))
        copy_part(state, shm, op, me, me, offset, end - offset);
    if (op->root == me)
        end = pgs_min(end, roots_share(state, shm, op));
    else if (op->root != PGS_NO_ROOT)
        offset = pgs_max(offset, roots_share(state, shm, op));

    bool sends = op->root != PGS_NO_ROOT && pgs_coll_fans_out(op->coll) == (op->root == me);
    for (int i = 1; i < shm->size && offset < end; i++) {
        int peer = (me + i) % shm->size;
        if (op->root == PGS_NO_ROOT || op->root == me || op->root == peer)
            copy_part(state, shm, op, sends ? me : peer, sends ? peer : me, offset, end - offset);
    }
}

static void fold(struct pgs_shm *shm, const struct pgs_op *op, size_t offset, size_t bytes)
{
    size_t block = pgs_coll_deals(op->coll) ? op->bytes * (size_t)shm->rank : 0;
    char *results = op->coll == PGS_REDUCE ? shm->peers[op->root].recv : op->recv.base;
    for (size_t end = offset + bytes; offset < end; offset += FOLD_BYTES) {
        size_t part = pgs_min(FOLD_BYTES, end - offset);
        for (int rank = 0; rank < shm->size; rank++)
            shm->inputs[rank] = shm->peers[rank].send + block + offset;
        pgs_kernel_for(op->reduction)(results + offset, shm->inputs, shm->size, part);
        for (int rank = 0; op->coll == PGS_ALLREDUCE && rank < shm->size; rank++)
            if (rank != shm->rank)
                pgs_copy(shm->peers[rank].recv + offset, results + offset, part);
    }
}

/* Does some of this rank's part, and returns whether that was all. */
static bool work(struct direct *state, struct pgs_shm *shm, const struct pgs_op *op)
{
    size_t share = pgs_round_up(pgs_div_up(op->bytes, (size_t)shm->size), PGS_CACHE_LINE);
    size_t first = 0;
    size_t end = op->bytes;
    if (op->coll == PGS_REDUCE || op->coll == PGS_ALLREDUCE) {
        first = pgs_min(share * (size_t)shm->rank, end);
        end = pgs_min(first + share, end);
    }

    size_t offset = first + state->done;
    size_t bytes = pgs_min(STEP_BYTES, end - offset);
    if (bytes > 0 && pgs_coll_reduces(op->coll))
        fold(shm, op, offset, bytes);
    else if (bytes > 0)
        move(state, shm, op, offset, offset + bytes);
    state->done += bytes;
    return offset + bytes == end;
}

static const struct pgs_algorithm *pipeline_for(const struct pgs_op *op, int size)
{
    if (!pgs_coll_reduces(op->coll))
        return &pgs_shm_stream;
    return size > 2 && !pgs_coll_deals(op->coll) ? &pgs_shm_split : &pgs_shm_fold;
}

static enum pgs_step fall_back(struct pgs_task *task)
{
    const struct pgs_algorithm *pipeline = pipeline_for(task->op, task->team->shm->size);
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
            state->access = make_offer(shm, op);
        else if (state->round == REACH)
            state->access = reach(shm, state->access);
        else if (!work(state, shm, op))
            return PGS_STEP_MOVED;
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
        state->access = pgs_min(state->access, offer_of(shm, state->heard)->verdict[state->round]);
    }
    if (state->round == FINISH && state->access == NONE)
        shm->single_copy = false; /* no input has changed, so the pipeline can start afresh */
    bool may_use_kernel = task->algorithm == &pgs_shm_single_copy && shm->single_copy;
    if (state->access < (may_use_kernel ? KERNEL : MAPPED))
        return fall_back(task);
    if (state->round == FINISH) {
        task->detail = (state->access == MAPPED ? pgs_shm_direct : pgs_shm_single_copy).name;
        return pgs_board_end(task);
    }
    *state = (struct direct){.access = state->access, .round = state->round + 1};
    return PGS_STEP_MOVED;
}

static enum pgs_step start(struct pgs_task *task)
{
    *PGS_STATE(task, struct direct) = (struct direct){.round = OFFER};
    pgs_board_begin(task->team->shm, task->op);
    return step(task);
}

/* Once this rank has confirmed its offer, peers may use its buffers whenever they get to it. */
static bool abandon(struct pgs_task *task)
{
    pgs_board_abandon(task);
    return PGS_STATE(task, struct direct)->round == OFFER;
}

#define DIRECT_ALGORITHM(name_, can_run_)                                                   \
    {                                                                                       \
        .name = (name_), .path = PGS_PATH_SHM, .takes_movers = true, .can_run = (can_run_), \
        .start = start, .step = step, .inspect = pgs_board_inspect, .abandon = abandon      \
    }

const struct pgs_algorithm pgs_shm_direct = DIRECT_ALGORITHM("direct", can_map);
const struct pgs_algorithm pgs_shm_single_copy = DIRECT_ALGORITHM("single-copy", can_copy);
