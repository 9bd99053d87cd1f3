/* relay: a broadcast that flows along the node's tree, hung from the root, as a pipeline.
 *
 * Cost on n ranks with m bytes: log8(n) hops to fill the pipeline, then at most two copies of m on
 * each rank. The data crosses once into each cache and package, where stream has every rank read
 * it from the root's cache. */
#include "algos/shm/blocks.h"

struct PGS_MAY_ALIAS relay {
    int upstream; /* -1 at the root */
    bool forwards, bypasses;
    size_t piece;
    uint32_t rounds, round;
};

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && op->coll == PGS_BCAST;
}

/* The neighbour towards the root: the parent, unless the root lies below. */
static int upstream_of(const struct pgs_shm *shm, int root)
{
    for (int rank = root; rank >= 0; rank = shm->shape.branches[rank].parent)
        if (shm->shape.branches[rank].parent == shm->rank)
            return rank;
    return root == shm->rank ? -1 : shm->shape.branches[shm->rank].parent;
}

static enum pgs_step step(struct pgs_task *task)
{
    struct relay *state = PGS_STATE(task, struct relay);
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const bool is_root = state->upstream < 0;
    if (!shm->opened) {
        if (!pgs_board_has_room(shm, state->forwards ? pgs_min(op->bytes, state->piece) : 0))
            return PGS_STEP_IDLE;
        pgs_board_open(shm, 0, 0);
    }

    if (!is_root && !pgs_board_await(task, state->upstream, state->round + 1))
        return pgs_board_stalled(task);
    const char *from = is_root ? NULL : pgs_board_slot(shm, state->upstream, state->round);
    size_t offset = state->piece * state->round;
    size_t part = pgs_part_in_round(op->bytes, state->piece, state->round);
    if (state->forwards) {
        char *slot = pgs_board_claim(shm, state->round, shm->shape.neighbours);
        if (!slot)
            return PGS_STEP_IDLE;
        if (is_root)
            pgs_board_fill(shm, &op->send, 0, offset, slot, part);
        else
            pgs_copy(slot, from, part);
        pgs_board_post(shm, state->round + 1);
        from = slot; /* the nearer copy */
    }
    if (!is_root)
        pgs_result_write(&shm->result_filler, op, state->bypasses, 0, offset, from, part);
    pgs_board_consumed(shm, ++state->round);
    if (state->round < state->rounds)
        return PGS_STEP_MOVED;
    pgs_board_glance_around(task);
    return pgs_board_end(task);
}

static enum pgs_step start(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    size_t piece = pgs_board_piece(shm, op, 1);
    /* Only a rank with a single neighbour, the one upstream, has no one to serve. */
    bool one_neighbour = shm->shape.neighbours[1] == PGS_NO_MORE_RANKS;
    *PGS_STATE(task, struct relay) =
        (struct relay){.upstream = upstream_of(shm, op->root),
                       .forwards = op->root == shm->rank || !one_neighbour,
                       .bypasses = pgs_result_bypasses(shm, op),
                       .piece = piece,
                       .rounds = pgs_rounds_for(op->bytes, piece)};
    pgs_board_begin(shm, op);
    return step(task);
}

const struct pgs_algorithm pgs_shm_relay = PGS_BOARD_ALGORITHM("relay", can_run, start, step);
