/* stream: a pipeline through the slots, for every collective that only moves data, at any size.
 *
 * Senders fill slots while receivers empty earlier ones, and a rank copies its own block whenever
 * it would wait. With a mover those three copies run in the background, straight between the
 * device and the slots.
 *
 * Cost on n ranks with blocks of m bytes: two copies of each byte, which overlap. A rank writes m
 * (n m in a scatter or an alltoall) and reads m for each sender, in m / piece rounds. */
#include "algos/shm/outbox.h"

struct PGS_MAY_ALIAS stream {
    struct pgs_outbox outbox;
    struct pgs_mover *mover;
    uint32_t rounds, read, released; /* of input; read runs ahead while a mover copies */
    int sources_read;                /* in the present round */
    size_t own_bytes, own_copied;
    bool bypasses;
};

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && op->coll != PGS_BARRIER && !pgs_coll_reduces(op->coll);
}

static void learn_length(struct stream *state, struct pgs_task *task, int peer)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_buffer *recv = &task->op->recv;
    size_t length = pgs_fitting_bytes(task, shm->peers[peer].team_rank,
                                      pgs_outbox_length(&state->outbox, task, peer, state->read),
                                      pgs_block_bytes(recv, pgs_block_of(recv, peer)));
    shm->peers[peer].length = length;
    state->rounds = (uint32_t)pgs_max(state->rounds, pgs_outbox_rounds(&state->outbox, length));
}

/* In the present round. With turns, they may include this rank. */
static struct pgs_sources sources_of(const struct stream *state, const struct pgs_shm *shm,
                                     const struct pgs_op *op)
{
    if (PGS_LIKELY(state->outbox.turn_bits == 0))
        return pgs_board_sources(shm, op->coll, op->root);
    struct pgs_sources partners = pgs_outbox_partners(&state->outbox, shm, state->read);
    if (!pgs_coll_fans_out(op->coll))
        return partners;
    bool meets_root = op->root >= partners.first && op->root < partners.first + partners.count;
    return (struct pgs_sources){op->root, meets_root};
}

/* Returns whether it read anything. */
static bool read_round(struct stream *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const struct pgs_outbox *outbox = &state->outbox;
    const uint32_t round = state->read;
    /* Even a round without sources takes one of a mover's fences. */
    if (round == state->rounds || !pgs_outbox_has_sent(outbox, shm, round) ||
        round - state->released == PGS_SLOTS)
        return false;

    const struct pgs_sources sources = sources_of(state, shm, op);
    const size_t offset = pgs_outbox_offset(outbox, round);
    for (int before = state->sources_read; state->sources_read < sources.count;
         state->sources_read++) {
        int peer = pgs_board_source(shm, sources, state->sources_read);
        if (peer == shm->rank || (offset > 0 && shm->peers[peer].length <= offset))
            continue;
        if (!pgs_board_await(task, peer, round + 1))
            return state->sources_read > before;
        if (offset == 0)
            learn_length(state, task, peer);
        pgs_result_write(&shm->result_filler, op, state->bypasses, pgs_block_of(&op->recv, peer),
                         offset, pgs_outbox_piece(outbox, task, peer, round),
                         pgs_outbox_part(outbox, shm->peers[peer].length, round));
    }
    state->sources_read = 0;
    state->read++;
    if (op->recv.mover)
        state->mover->fence(state->mover, PGS_LANE_IN);
    return true;
}

static bool release_rounds(struct stream *state, struct pgs_task *task)
{
    if (state->released == state->read)
        return false;
    struct pgs_mover *mover = task->op->recv.mover;
    uint32_t copied = mover ? (uint32_t)mover->passed(mover, PGS_LANE_IN) : state->read;
    if (copied == state->released)
        return false;
    state->released = copied;
    pgs_board_consumed(task->team->shm, copied == state->rounds ? PGS_ALL_ROUNDS : copied);
    return true;
}

static bool copy_own(struct stream *state, struct pgs_task *task)
{
    size_t left = state->own_bytes - state->own_copied;
    if (left == 0)
        return false;
    size_t part = state->mover ? left : pgs_min(left, state->outbox.piece);
    pgs_result_keep_own(task->team->shm, task->op, state->bypasses, state->own_copied, part);
    state->own_copied += part;
    if (state->mover)
        state->mover->fence(state->mover, PGS_LANE_LOCAL);
    return true;
}

static bool is_done(const struct stream *state, const struct pgs_shm *shm)
{
    return pgs_outbox_is_done(&state->outbox, shm) && state->released == state->rounds &&
           state->own_copied == state->own_bytes &&
           (!state->mover || state->own_bytes == 0 ||
            state->mover->passed(state->mover, PGS_LANE_LOCAL) > 0);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct stream *state = PGS_STATE(task, struct stream);
    bool received = read_round(state, task);
    received |= release_rounds(state, task);
    /* Reading comes first, so that few slots are in flight; a device should never stand idle. */
    bool sent = (!received || state->mover) && pgs_outbox_step(&state->outbox, task);
    /* An allgather has just had the very bytes in its cache. */
    bool own_turn = sent ? task->op->send.blocks == 1 : !received;
    bool copied = (own_turn || state->mover) && copy_own(state, task);

    if (task->error.code == PGS_ERR_MISMATCH)
        return pgs_board_end(task);
    if (!is_done(state, task->team->shm))
        return received || sent || copied ? PGS_STEP_MOVED : PGS_STEP_IDLE;
    if (state->mover && state->mover->error.code != PGS_OK)
        task->error = state->mover->error;
    return pgs_board_end(task);
}

static enum pgs_step start(struct pgs_task *task)
{
    struct stream *state = PGS_STATE(task, struct stream);
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    *state = (struct stream){.bypasses = pgs_result_bypasses(shm, op)};
    pgs_outbox_begin(&state->outbox, task, false);
    if (pgs_board_sources(shm, op->coll, op->root).count > 0)
        state->rounds = pgs_outbox_turns(&state->outbox);
    if (op->send.blocks > 0)
        state->mover = op->send.mover;
    if (op->recv.blocks > 0 && op->recv.mover)
        state->mover = op->recv.mover;
    if (pgs_keeps_own_block(op))
        state->own_bytes = pgs_fitting_bytes(
            task, task->team->rank, pgs_block_bytes(&op->send, pgs_block_of(&op->send, shm->rank)),
            pgs_block_bytes(&op->recv, pgs_block_of(&op->recv, shm->rank)));
    return step(task);
}

const struct pgs_algorithm pgs_shm_stream =
    PGS_BOARD_ALGORITHM("stream", can_run, start, step, .takes_movers = true);
