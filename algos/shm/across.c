#include "algos/shm/across.h"

#include <errno.h>
#include <sys/uio.h>

#include "algos/kernels/kernels.h"

#define STEP_BYTES (2 * PGS_MIB)  /* the most that one step moves for one peer */
#define FOLD_BYTES (64 * PGS_KIB) /* a result stays in cache while it is handed out */

/* Where in its owner's buffer the block lies that goes from one rank to another. */
static char *input_of(const struct pgs_shm *shm, const struct pgs_op *op, int sender, int receiver)
{
    return shm->peers[sender].send +
           (pgs_coll_is_personalized(op->coll) ? op->bytes * (size_t)receiver : 0);
}

static char *output_of(const struct pgs_shm *shm, const struct pgs_op *op, int sender, int receiver)
{
    bool one_block = pgs_coll_fans_out(op->coll) || pgs_coll_reduces(op->coll);
    char *recv = receiver == shm->rank ? op->recv.base : shm->peers[receiver].recv;
    return recv + (one_block ? 0 : op->bytes * (size_t)sender);
}

/* A block on its way. This rank is the sender, the receiver or both. */
struct block {
    int sender, receiver;
    char *from, *to;
    size_t bytes;
};

static struct block block_between(const struct pgs_shm *shm, const struct pgs_op *op, int sender,
                                  int receiver)
{
    return (struct block){sender, receiver, input_of(shm, op, sender, receiver),
                          output_of(shm, op, sender, receiver), op->bytes};
}

static void move_part(struct pgs_across *across, struct pgs_shm *shm, struct block block,
                      size_t offset, size_t end)
{
    const int sender = block.sender, receiver = block.receiver;
    struct iovec in = {block.from + offset, end - offset};
    struct iovec out = {block.to + offset, end - offset};
    if (across->mapped || sender == receiver) {
        pgs_result_copy(sender == receiver ? &shm->own_filler : &shm->result_filler,
                        across->bypasses, out.iov_base, in.iov_base, in.iov_len);
    } else if (!across->refused) {
        int programs_errno = errno;
        ssize_t copied = sender == shm->rank
                             ? process_vm_writev(shm->regions[receiver].pid, &in, 1, &out, 1, 0)
                             : process_vm_readv(shm->regions[sender].pid, &out, 1, &in, 1, 0);
        across->refused = copied != (ssize_t)in.iov_len;
        errno = programs_errno;
    }
}

/* The start of each block that the root copies itself, so that all ranks finish together. In a
 * gather or scatter it also has its own block, but a peer's copy through the kernel is half as
 * fast. */
static size_t roots_share(const struct pgs_across *across, const struct pgs_shm *shm,
                          const struct pgs_op *op)
{
    size_t share = op->bytes / (size_t)shm->size;
    if (op->coll != PGS_BCAST)
        share = across->mapped || shm->facts.crowded ? 0 : share / 2;
    return share / 4096 * 4096;
}

/* This rank's copies to and from its peers within [offset, end) of the blocks. */
static void move(struct pgs_across *across, struct pgs_shm *shm, const struct pgs_op *op,
                 size_t offset, size_t end)
{
    const int me = shm->rank;
    if (op->root == me)
        end = pgs_min(end, roots_share(across, shm, op));
    else if (op->root != PGS_NO_ROOT)
        offset = pgs_max(offset, roots_share(across, shm, op));

    bool sends = op->root != PGS_NO_ROOT && pgs_coll_fans_out(op->coll) == (op->root == me);
    for (int i = 1; i < shm->size && offset < end; i++) {
        int peer = (me + i) % shm->size;
        if (op->root == PGS_NO_ROOT || op->root == me || op->root == peer)
            move_part(across, shm, block_between(shm, op, sends ? me : peer, sends ? peer : me),
                      offset, end);
    }
}

/* Only on mapped buffers: bringing the inputs over through the kernel is slower than a pipeline. */
static void fold(struct pgs_shm *shm, const struct pgs_op *op, size_t offset, size_t end)
{
    const int me = shm->rank;
    for (; offset < end; offset += FOLD_BYTES) {
        size_t part = pgs_min(FOLD_BYTES, end - offset);
        char *result = output_of(shm, op, me, op->coll == PGS_REDUCE ? op->root : me) + offset;
        for (int rank = 0; rank < shm->size; rank++)
            shm->inputs[rank] = input_of(shm, op, rank, me) + offset;
        pgs_kernel_for(op->reduction)(result, shm->inputs, shm->size, part);
        for (int rank = 0; op->coll == PGS_ALLREDUCE && rank < shm->size; rank++)
            if (rank != me)
                pgs_filler_copy(&shm->result_filler, output_of(shm, op, me, rank) + offset, result,
                                part);
    }
}

bool pgs_across_list_blocks(struct pgs_shm *shm, const struct pgs_buffer *send)
{
    if (!pgs_board_has_room(shm, (size_t)shm->size * sizeof(struct iovec)))
        return false;
    struct iovec *list = (struct iovec *)pgs_board_claim(shm, 0, PGS_ALL_PEERS);
    for (int rank = 0; list && rank < shm->size; rank++)
        list[rank] = (struct iovec){pgs_block_start(send, rank), pgs_block_bytes(send, rank)};
    return list != NULL;
}

/* Fetches the next part of each block, its own last, and returns whether there is no more. */
static bool fetch_listed(struct pgs_across *across, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_buffer *recv = &task->op->recv;
    const size_t offset = across->done;
    size_t longest = 0;
    across->done += STEP_BYTES;
    for (int i = 1; i <= shm->size; i++) {
        const int peer = (shm->rank + i) % shm->size;
        const struct iovec sent = ((const struct iovec *)pgs_board_slot(shm, peer, 0))[shm->rank];
        const struct block block = {peer, shm->rank, sent.iov_base, pgs_block_start(recv, peer),
                                    pgs_fitting_bytes(task, shm->peers[peer].team_rank,
                                                      sent.iov_len, pgs_block_bytes(recv, peer))};
        if (offset < block.bytes)
            move_part(across, shm, block, offset, pgs_min(block.bytes, across->done));
        longest = pgs_max(longest, block.bytes);
    }
    return across->done >= longest;
}

bool pgs_across_step(struct pgs_across *across, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    if (pgs_coll_is_ragged(op->coll))
        return fetch_listed(across, task) || across->refused;
    size_t offset = across->done;
    size_t end = op->bytes;
    if (op->coll == PGS_REDUCE || op->coll == PGS_ALLREDUCE) {
        size_t share = pgs_round_up(pgs_div_up(end, (size_t)shm->size), PGS_CACHE_LINE);
        offset += pgs_min(share * (size_t)shm->rank, end);
        end = pgs_min(share * (size_t)(shm->rank + 1), end);
    }
    size_t bytes = pgs_min(STEP_BYTES, end - offset);
    if (pgs_coll_reduces(op->coll))
        fold(shm, op, offset, offset + bytes);
    else if (bytes > 0)
        move(across, shm, op, offset, offset + bytes);
    /* Last, because it pushes out of this rank's cache what the peers have come to read. */
    if (!pgs_coll_reduces(op->coll) && bytes > 0 && pgs_keeps_own_block(op))
        move_part(across, shm, block_between(shm, op, shm->rank, shm->rank), offset,
                  offset + bytes);
    across->done += bytes;
    return offset + bytes == end || across->refused;
}
