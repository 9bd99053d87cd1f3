/* eager: each sender posts all its data at once, and each receiver reads it from every sender.
 *
 * For blocks of equal size whose total fits one slot. Up to 32 bytes travel in the cell itself, so
 * that a call is one cache miss for each sender.
 *
 * Cost on n ranks: one hop; a receiver reads up to n - 1 blocks, with the misses overlapping. */
#include "algos/kernels/operands.h"
#include "algos/shm/blocks.h"

struct PGS_MAY_ALIAS eager {
    int sources_read;
};

PGS_INLINE size_t posted_bytes(enum pgs_coll coll, size_t bytes, int size)
{
    return pgs_coll_is_personalized(coll) ? bytes * (size_t)(size - 1) : bytes;
}

/* A sender leaves its own block out. */
PGS_INLINE size_t offset_for(enum pgs_coll coll, size_t bytes, int sender, int receiver)
{
    return pgs_coll_is_personalized(coll) ? bytes * (size_t)(receiver - (receiver > sender)) : 0;
}

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && !pgs_coll_is_ragged(op->coll) && op->bytes <= PGS_SLOT_BYTES &&
           posted_bytes(op->coll, op->bytes, facts->size) <= PGS_SLOT_BYTES;
}

PGS_INLINE bool post(struct pgs_shm *shm, const struct pgs_op *op, enum pgs_coll coll, bool in_cell)
{
    const bool sends = pgs_board_sends(shm, coll, op->root);
    const size_t in_slot = sends && !in_cell ? posted_bytes(coll, op->bytes, shm->size) : 0;
    if (!pgs_board_has_room(shm, in_slot))
        return false;
    if (sends) {
        char *to = in_cell ? (char *)pgs_board_cell(shm, shm->rank)->data
                           : pgs_board_claim(shm, 0, pgs_board_readers(shm, coll, op->root));
        if (!to)
            return false;
        if (!pgs_coll_is_personalized(coll))
            pgs_board_fill(shm, &op->send, 0, 0, to, op->bytes);
        else
            for (int peer = 0; peer < shm->size; peer++)
                if (peer != shm->rank)
                    pgs_board_fill(shm, &op->send, peer, 0,
                                   to + offset_for(coll, op->bytes, shm->rank, peer), op->bytes);
    }
    pgs_board_open(shm, 0, 1);
    if (!in_cell)
        pgs_board_warm(shm, posted_bytes(coll, op->bytes, shm->size));
    return true;
}

PGS_INLINE enum pgs_step step_as(struct pgs_task *task, enum pgs_coll coll)
{
    struct eager *state = PGS_STATE(task, struct eager);
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const struct pgs_sources sources = pgs_board_sources(shm, coll, op->root);
    const bool reduces = pgs_coll_reduces(coll);
    const bool in_cell = posted_bytes(coll, op->bytes, shm->size) <= PGS_CELL_BYTES;

    if (!shm->opened) {
        if (!post(shm, op, coll, in_cell))
            return PGS_STEP_IDLE;
        for (int i = 1; i < sources.count; i++)
            __builtin_prefetch(pgs_board_cell(shm, pgs_board_source(shm, sources, i)));
        if (!reduces && pgs_keeps_own_block(op))
            pgs_result_keep_own(shm, op, false, 0, op->bytes);
        if (sources.count == 0)
            pgs_board_glance(task);
    }

    for (; state->sources_read < sources.count; state->sources_read++) {
        int peer = pgs_board_source(shm, sources, state->sources_read);
        const struct pgs_cell *cell = pgs_board_await(task, peer, 1);
        if (!cell)
            return pgs_board_stalled(task);
        const char *from = in_cell ? (const char *)cell->data : pgs_board_slot(shm, peer, 0);
        from += offset_for(coll, op->bytes, peer, shm->rank);
        if (reduces)
            shm->inputs[peer] = from;
        else if (coll != PGS_BARRIER)
            pgs_result_write(&shm->result_filler, op, false, pgs_block_of(&op->recv, peer), 0, from,
                             op->bytes);
    }

    if (reduces && op->recv.blocks > 0 && op->bytes > 0) {
        char *own =
            pgs_coll_is_personalized(coll) ? pgs_block_start(&op->send, shm->rank) : op->send.base;
        pgs_reduce(op,
                   (struct pgs_operands){shm->inputs, pgs_coll_inputs(coll, shm->rank, shm->size),
                                         shm->rank, own, .bytes = op->bytes},
                   &task->error);
    }
    return pgs_board_end(task);
}

static enum pgs_step step_scan(struct pgs_task *task)
{
    return task->op->coll == PGS_SCAN ? step_as(task, PGS_SCAN) : step_as(task, PGS_EXSCAN);
}

/* A copy of the step for each collective, without the tests that do not concern it. */
static enum pgs_step step(struct pgs_task *task)
{
    switch (task->op->coll) {
    case PGS_BARRIER:
        return step_as(task, PGS_BARRIER);
    case PGS_BCAST:
        return step_as(task, PGS_BCAST);
    case PGS_REDUCE:
        return step_as(task, PGS_REDUCE);
    case PGS_ALLREDUCE:
        return step_as(task, PGS_ALLREDUCE);
    case PGS_GATHER:
        return step_as(task, PGS_GATHER);
    case PGS_SCATTER:
        return step_as(task, PGS_SCATTER);
    case PGS_ALLGATHER:
        return step_as(task, PGS_ALLGATHER);
    case PGS_ALLTOALL:
        return step_as(task, PGS_ALLTOALL);
    case PGS_SCAN:
    case PGS_EXSCAN:
        return step_scan(task);
    default:
        return step_as(task, PGS_REDUCE_SCATTER_BLOCK);
    }
}

static enum pgs_step start(struct pgs_task *task)
{
    PGS_STATE(task, struct eager)->sources_read = 0;
    pgs_board_begin(task->team->shm, task->op);
    return step(task);
}

const struct pgs_algorithm pgs_shm_eager = PGS_BOARD_ALGORITHM("eager", can_run, start, step);
