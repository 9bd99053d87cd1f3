/* fold: a pipeline in which each receiver reduces its result straight from the senders' slots.
 *
 * For every reduction, at any size. Within one group of ranks it is the best there is for a
 * reduce_scatter; for a reduce or an allreduce on more than a few ranks, split does less work.
 *
 * Cost on n ranks with a result of m bytes: a sender copies its input once, and a receiver reads
 * n m and writes m, in m / piece rounds. In a scan, rank r reads r m. */
#include "algos/shm/carry.h"
#include "algos/shm/outbox.h"

struct PGS_MAY_ALIAS fold {
    struct pgs_outbox outbox;
    char *own; /* this rank's input to its own result */
    size_t bytes;
    uint32_t rounds, folded;
    int sources_ready;
};

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && pgs_coll_reduces(op->coll);
}

static bool fold_round(struct fold *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const struct pgs_sources sources = pgs_board_sources(shm, op->coll, op->root);
    const uint32_t round = state->folded;
    if (round == state->rounds || !pgs_outbox_has_sent(&state->outbox, shm, round))
        return false;

    for (; state->sources_ready < sources.count; state->sources_ready++) {
        int peer = pgs_board_source(shm, sources, state->sources_ready);
        if (!pgs_board_await(task, peer, round + 1))
            return false;
        shm->inputs[peer] = pgs_outbox_piece(&state->outbox, task, peer, round);
    }
    size_t offset = state->outbox.piece * round;
    size_t part = pgs_part_in_round(state->bytes, state->outbox.piece, round);
    struct pgs_operands operands = {shm->inputs, pgs_coll_inputs(op->coll, shm->rank, shm->size),
                                    shm->rank,   state->own,
                                    offset,      .bytes = part};
    if (state->outbox.to_self) {
        shm->inputs[shm->rank] = pgs_outbox_piece(&state->outbox, task, shm->rank, round);
        operands.own = PGS_NONE_OWN;
    }
    if (part > 0 && pgs_reduction_is_regular(op->reduction))
        pgs_reduce(op, operands, &task->error);
    else if (part > 0 && task->error.code == PGS_OK)
        pgs_reduce_carrying(task, operands);
    state->sources_ready = 0;
    state->folded++;
    if (sources.count > 0)
        pgs_board_consumed(shm, state->folded == state->rounds ? PGS_ALL_ROUNDS : state->folded);
    return true;
}

static enum pgs_step step(struct pgs_task *task)
{
    struct fold *state = PGS_STATE(task, struct fold);
    /* Peers do not know that this rank still has to read its own slots. */
    bool slot_is_mine = state->outbox.to_self && state->folded < state->rounds &&
                        state->outbox.filled >= state->folded + PGS_SLOTS;
    bool moved =
        fold_round(state, task) || (!slot_is_mine && pgs_outbox_step(&state->outbox, task));
    /* A rank that cannot compute its own result still serves the others. */
    if (task->error.code == PGS_ERR_MISMATCH ||
        (state->folded == state->rounds && pgs_outbox_is_done(&state->outbox, task->team->shm)))
        return pgs_board_end(task);
    return moved ? PGS_STEP_MOVED : PGS_STEP_IDLE;
}

static enum pgs_step start(struct pgs_task *task)
{
    struct fold *state = PGS_STATE(task, struct fold);
    const struct pgs_op *op = task->op;
    *state = (struct fold){0};
    /* In place, a ragged result may cover a part of its own input, which no kernel allows. */
    pgs_outbox_begin(&state->outbox, task, op->in_place && op->coll == PGS_REDUCE_SCATTER);
    if (op->recv.blocks > 0) {
        state->own = pgs_block_start(&op->send, pgs_block_of(&op->send, task->team->shm->rank));
        state->bytes = pgs_block_bytes(&op->recv, 0);
        state->rounds = pgs_rounds_for(state->bytes, state->outbox.piece);
    }
    return step(task);
}

const struct pgs_algorithm pgs_shm_fold = PGS_BOARD_ALGORITHM("fold", can_run, start, step);
