#include "algos/shm/outbox.h"

static size_t table_bytes(const struct pgs_outbox *outbox, const struct pgs_op *op)
{
    bool needed = op->coll == PGS_SCATTERV || pgs_coll_is_ragged_alltoall(op->coll);
    return needed ? pgs_round_up((size_t)outbox->window * sizeof(size_t), 16) : 0;
}

/* Not in a reduction, which needs a piece from every rank at once. */
static void take_turns(struct pgs_outbox *outbox, const struct pgs_shm *shm,
                       const struct pgs_op *op)
{
    if (pgs_coll_reduces(op->coll) || (op->bytes <= outbox->piece && !pgs_coll_is_ragged(op->coll)))
        return;
    while (pgs_outbox_turns(outbox) < (uint32_t)pgs_parts_for(shm->size))
        outbox->turn_bits++;
    outbox->window = (uint16_t)pgs_div_up((size_t)shm->size, pgs_outbox_turns(outbox));
    outbox->piece = pgs_board_piece(shm, op, outbox->window);
}

struct pgs_sources pgs_outbox_partners(const struct pgs_outbox *outbox, const struct pgs_shm *shm,
                                       uint32_t round)
{
    int partner = shm->rank / outbox->window ^ (int)(round % pgs_outbox_turns(outbox));
    int first = (int)pgs_min((size_t)partner * (size_t)outbox->window, (size_t)shm->size);
    return (struct pgs_sources){first,
                                (int)pgs_min((size_t)outbox->window, (size_t)(shm->size - first))};
}

void pgs_outbox_begin(struct pgs_outbox *outbox, struct pgs_task *task, bool to_self)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    bool personalized = pgs_coll_is_personalized(op->coll);
    int window = personalized ? shm->size : 1;
    pgs_board_begin(shm, op);
    *outbox = (struct pgs_outbox){
        .piece = pgs_board_piece(shm, op, window), .to_self = to_self, .window = window};
    if (PGS_UNLIKELY(pgs_parts_for(window) > 1))
        take_turns(outbox, shm, op);
    if (!pgs_board_sends(shm, op->coll, op->root))
        return;

    size_t longest = 0;
    for (int block = 0; block < op->send.blocks; block++)
        if (!personalized || block != shm->rank || to_self)
            longest = pgs_max(longest, pgs_block_bytes(&op->send, block));
    outbox->rounds = pgs_outbox_rounds(outbox, longest);
    outbox->length = personalized ? pgs_min(outbox->piece, pgs_round_up(longest, 16)) : longest;
}

static size_t round_bytes(const struct pgs_outbox *outbox, const struct pgs_op *op)
{
    size_t piece = pgs_min(outbox->length, outbox->piece);
    return outbox->rounds > 0 ? table_bytes(outbox, op) + piece * (size_t)outbox->window : 0;
}

static void fill(const struct pgs_outbox *outbox, struct pgs_shm *shm, const struct pgs_op *op,
                 char *slot)
{
    const size_t table = table_bytes(outbox, op);
    const uint32_t round = outbox->filled;
    const size_t offset = pgs_outbox_offset(outbox, round);
    struct pgs_sources served = {0, op->send.blocks};
    struct pgs_buffer block = op->send; /* walks along, since finding a block may take a scan */
    block.counts.values = NULL;
    if (outbox->turn_bits > 0) {
        served = pgs_outbox_partners(outbox, shm, round);
        block.base = served.count > 0 ? pgs_block_start(&op->send, served.first) : NULL;
    }
    for (int place = 0; place < served.count; place++) {
        const int index = served.first + place;
        block.count = pgs_block_count(&op->send, index);
        if (op->send.displs.values)
            block = pgs_block_as_buffer(&op->send, index);
        size_t length = pgs_block_bytes(&block, 0);
        if (table > 0 && offset == 0)
            memcpy(slot + (size_t)place * sizeof length, &length, sizeof length);
        if (op->send.blocks == 1 || index != shm->rank || outbox->to_self)
            pgs_board_fill(shm, &block, 0, offset, slot + table + (size_t)place * outbox->length,
                           pgs_outbox_part(outbox, length, round));
        block.base = pgs_block_start(&block, 1);
    }
}

bool pgs_outbox_step(struct pgs_outbox *outbox, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    if (pgs_outbox_is_done(outbox, shm) ||
        (!shm->opened && !pgs_board_has_room(shm, round_bytes(outbox, op))))
        return false;

    struct pgs_mover *mover = outbox->rounds > 0 ? op->send.mover : NULL;
    char *slot = NULL;
    if (outbox->filled < outbox->rounds)
        slot = pgs_board_claim(shm, outbox->filled, pgs_board_readers(shm, op->coll, op->root));
    if (slot) {
        fill(outbox, shm, op, slot);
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
    if (pgs_board_sources(shm, op->coll, op->root).count == 0) {
        pgs_board_glance(task);
        pgs_board_consumed(shm, PGS_ALL_ROUNDS);
    }
    return true;
}

static size_t place_in_window(const struct pgs_outbox *outbox, const struct pgs_shm *shm)
{
    return (size_t)(outbox->turn_bits > 0 ? shm->rank % outbox->window : shm->rank);
}

size_t pgs_outbox_length(const struct pgs_outbox *outbox, const struct pgs_task *task, int peer,
                         uint32_t round)
{
    const struct pgs_shm *shm = task->team->shm;
    size_t length = task->op->bytes;
    if (table_bytes(outbox, task->op) > 0)
        memcpy(&length,
               pgs_board_slot(shm, peer, round) + place_in_window(outbox, shm) * sizeof length,
               sizeof length);
    else if (!pgs_coll_is_personalized(task->op->coll))
        length = pgs_cell_length(pgs_board_cell(shm, peer));
    return length;
}

const char *pgs_outbox_piece(const struct pgs_outbox *outbox, const struct pgs_task *task, int peer,
                             uint32_t round)
{
    const struct pgs_shm *shm = task->team->shm;
    const char *slot = pgs_board_slot(shm, peer, round);
    if (outbox->window == 1)
        return slot;
    return slot + table_bytes(outbox, task->op) +
           place_in_window(outbox, shm) * pgs_cell_length(pgs_board_cell(shm, peer));
}
