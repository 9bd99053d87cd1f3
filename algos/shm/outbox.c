#include "algos/shm/outbox.h"

static size_t table_bytes(const struct pgs_shm *shm, const struct pgs_op *op)
{
    bool needed =
        op->coll == PGS_SCATTERV || op->coll == PGS_ALLTOALLV || op->coll == PGS_ALLTOALLW;
    return needed ? pgs_round_up((size_t)shm->size * sizeof(size_t), 16) : 0;
}

void pgs_outbox_begin(struct pgs_outbox *outbox, struct pgs_task *task, bool to_self)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    bool personalized = pgs_coll_is_personalized(op->coll);
    pgs_board_begin(shm, op);
    *outbox = (struct pgs_outbox){.piece = pgs_board_piece(shm, op, personalized ? shm->size : 1),
                                  .to_self = to_self};
    if (!pgs_board_sends(shm, op->coll, op->root))
        return;

    size_t longest = 0;
    for (int block = 0; block < op->send.blocks; block++)
        if (!personalized || block != shm->rank || to_self)
            longest = pgs_max(longest, pgs_block_bytes(&op->send, block));
    outbox->rounds = pgs_rounds_for(longest, outbox->piece);
    outbox->length = personalized ? pgs_min(outbox->piece, pgs_round_up(longest, 16)) : longest;
}

static void fill(const struct pgs_outbox *outbox, struct pgs_shm *shm, const struct pgs_op *op,
                 char *slot)
{
    const size_t table = table_bytes(shm, op);
    const uint32_t round = outbox->filled;
    struct pgs_buffer block = op->send; /* walks along, since finding a block may take a scan */
    block.counts.values = NULL;
    for (int index = 0; index < op->send.blocks; index++) {
        block.count = pgs_block_count(&op->send, index);
        if (op->send.displs.values)
            block = pgs_block_as_buffer(&op->send, index);
        size_t length = pgs_block_bytes(&block, 0);
        if (table > 0 && round == 0)
            memcpy(slot + (size_t)index * sizeof length, &length, sizeof length);
        if (op->send.blocks == 1 || index != shm->rank || outbox->to_self)
            pgs_board_fill(shm, &block, 0, outbox->piece * round,
                           slot + table + (size_t)index * outbox->length,
                           pgs_part_in_round(length, outbox->piece, round));
        block.base = pgs_block_start(&block, 1);
    }
}

bool pgs_outbox_step(struct pgs_outbox *outbox, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    struct pgs_mover *mover = outbox->rounds > 0 ? task->op->send.mover : NULL;
    if (pgs_outbox_is_done(outbox, shm) || (!shm->opened && !pgs_board_cell_is_free(shm)))
        return false;

    char *slot = outbox->filled < outbox->rounds ? pgs_board_claim(shm, outbox->filled) : NULL;
    if (slot) {
        fill(outbox, shm, task->op, slot);
        outbox->filled++;
        if (mover)
            mover->fence(mover, PGS_LANE_OUT);
    }

    uint32_t ready = mover ? (uint32_t)mover->passed(mover, PGS_LANE_OUT) : outbox->filled;
    if (ready == outbox->posted && outbox->rounds > 0)
        return slot != NULL;
    outbox->posted = ready;
    if (mover && mover->error.code != PGS_OK)
        ready |= PGS_SPOILED;
    if (shm->opened) {
        pgs_board_post(shm, ready);
        return true;
    }
    pgs_board_open(shm, outbox->length, ready);
    if (pgs_board_sources(shm, task->op->coll, task->op->root).count == 0) {
        pgs_board_glance(task);
        pgs_board_consumed(shm, PGS_ALL_ROUNDS);
    }
    return true;
}

size_t pgs_outbox_length(const struct pgs_shm *shm, const struct pgs_op *op, int peer)
{
    size_t length = op->bytes;
    if (table_bytes(shm, op) > 0)
        memcpy(&length, pgs_board_slot(shm, peer, 0) + (size_t)shm->rank * sizeof length,
               sizeof length);
    else if (!pgs_coll_is_personalized(op->coll))
        length = pgs_cell_length(pgs_board_cell(shm, peer));
    return length;
}

const char *pgs_outbox_piece(const struct pgs_shm *shm, const struct pgs_op *op, int peer,
                             uint32_t round)
{
    const char *slot = pgs_board_slot(shm, peer, round);
    if (!pgs_coll_is_personalized(op->coll))
        return slot;
    return slot + table_bytes(shm, op) +
           (size_t)shm->rank * pgs_cell_length(pgs_board_cell(shm, peer));
}
