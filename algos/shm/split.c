/* split: a reduce or allreduce in which each rank reduces 1 / n of the vector for all.
 *
 * The vector is cut into segments, and each segment into a share for each rank. A rank's round k
 * holds its input to the others' shares of segment k. Each rank replaces its successor's input by
 * the result: it has to fetch those lines anyway, and a slot of its own would cost their transfer
 * once more. Its round k + 1 tells that it has, so one flag a round drives a reduce_scatter and an
 * allgather at once.
 *
 * Shares hold whole operands, whose size under a user op is each rank's own. So the ranks compare
 * it in their cells, and if they differ, or one does not fit a share, all run fold instead.
 *
 * Cost on n ranks with m bytes: each rank reads about 2 m from its peers and reduces m, however
 * large n is, in m / (n piece) + 1 rounds. */
#include "algos/kernels/operands.h"
#include "algos/shm/blocks.h"

_Static_assert(PGS_SLOTS >= 3, "a slot is in use for three rounds");

struct PGS_MAY_ALIAS split {
    size_t piece;   /* the room for a share in a slot */
    size_t grain;   /* of the shares */
    size_t operand; /* for the cell: its size; 0 if it is regular, or fits no share */
    uint32_t segments;
    uint32_t round;
    char *slot; /* of this round, once the input is in it */
    int sources_ready;
    bool bypasses;
};

struct share {
    size_t offset, bytes;
};

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && (op->coll == PGS_REDUCE || op->coll == PGS_ALLREDUCE);
}

static struct share share_of(const struct split *state, const struct pgs_task *task,
                             uint32_t segment, int rank)
{
    size_t size = (size_t)task->team->shm->size;
    size_t bytes = pgs_part_in_round(task->op->bytes, state->piece * size, segment);
    size_t each = bytes == state->piece * size
                      ? state->piece
                      : pgs_round_up(pgs_div_up(bytes, size), state->grain);
    return (struct share){state->piece * size * segment + each * (size_t)rank,
                          pgs_part_in_round(bytes, each, (uint32_t)rank)};
}

static bool fill_input(struct split *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    if (!shm->opened && !pgs_board_has_room(shm, state->piece * (size_t)shm->size))
        return false;
    state->slot = pgs_board_claim(shm, state->round, PGS_ALL_PEERS);
    for (int peer = 0; state->slot && peer < shm->size; peer++) {
        struct share share = share_of(state, task, state->round, peer);
        if (peer != shm->rank)
            pgs_board_fill(shm, &task->op->send, 0, share.offset,
                           state->slot + state->piece * (size_t)peer, share.bytes);
    }
    return state->slot != NULL;
}

static char *result_of(const struct split *state, const struct pgs_shm *shm, int owner,
                       uint32_t segment)
{
    const int successor = owner + 1 < shm->size ? owner + 1 : 0;
    return (char *)pgs_board_slot(shm, successor, segment) + state->piece * (size_t)owner;
}

/* From the peers' last round. */
static void reduce_my_share(const struct split *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const uint32_t segment = state->round - 1;
    struct share share = share_of(state, task, segment, shm->rank);
    if (share.bytes == 0)
        return;
    for (int peer = 0; peer < shm->size; peer++)
        shm->inputs[peer] = pgs_board_slot(shm, peer, segment) + state->piece * (size_t)shm->rank;
    char *shared = op->root == shm->rank ? NULL : result_of(state, shm, shm->rank, segment);
    /* A user's function leaves its result in the last input. Unless that is where the peers expect
     * it, the receive buffer saves a copy. */
    const bool expendable = pgs_buffer_is_plain(&op->send);
    const bool own_first = op->recv.blocks > 0 && op->reduction.op == PGS_USER &&
                           !state->bypasses && !(expendable && shm->rank + 2 == shm->size);
    pgs_reduce(op,
               (struct pgs_operands){shm->inputs, shm->size, shm->rank, op->send.base, share.offset,
                                     share.bytes, own_first ? NULL : shared, expendable},
               &task->error);
    if (shared && own_first)
        pgs_block_read(&op->recv, 0, share.offset, shared, share.bytes);
    else if (shared && op->recv.blocks > 0)
        pgs_result_write(&shm->own_filler, op, state->bypasses, 0, share.offset, shared,
                         share.bytes);
}

static void collect_results(const struct split *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_sources sources = pgs_board_sources(shm, task->op->coll, task->op->root);
    const uint32_t segment = state->round - 2;
    for (int i = 0; i < sources.count; i++) {
        int peer = pgs_board_source(shm, sources, i);
        struct share share = share_of(state, task, segment, peer);
        pgs_result_write(&shm->result_filler, task->op, state->bypasses, 0, share.offset,
                         result_of(state, shm, peer, segment), share.bytes);
    }
}

/* Once all have opened their cells. */
static bool all_cut_alike(const struct split *state, const struct pgs_task *task)
{
    const struct pgs_shm *shm = task->team->shm;
    if (task->op->reduction.op != PGS_USER || task->op->bytes == 0)
        return true;
    for (int rank = 0; rank < shm->size; rank++)
        if (pgs_cell_length(pgs_board_cell(shm, rank)) != state->operand)
            return false;
    return state->operand > 0;
}

static enum pgs_step fall_back(struct pgs_task *task)
{
    pgs_board_end(task);
    return pgs_hand_over(task, &pgs_shm_fold);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct split *state = PGS_STATE(task, struct split);
    struct pgs_shm *shm = task->team->shm;
    const bool posts = state->round <= state->segments;
    if (!posts && task->op->recv.blocks == 0)
        return pgs_board_end(task);
    if (posts && !state->slot && !fill_input(state, task))
        return PGS_STEP_IDLE;
    if (state->round == 0) {
        pgs_board_open(shm, state->operand, 1);
    } else {
        for (; state->sources_ready < shm->size; state->sources_ready++)
            if (!pgs_board_await(task, state->sources_ready, state->round))
                return pgs_board_stalled(task);
        if (state->round == 1 && !all_cut_alike(state, task))
            return fall_back(task);
        if (posts) {
            reduce_my_share(state, task);
            pgs_board_post_result(task, state->round + 1);
        }
        if (state->round >= 2)
            collect_results(state, task);
        if (!posts)
            return pgs_board_end(task);
        pgs_board_consumed(shm, state->round - 1); /* the last one is yet to get its results */
    }
    state->round++;
    state->slot = NULL;
    state->sources_ready = 0;
    return PGS_STEP_MOVED;
}

static enum pgs_step start(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    size_t piece = pgs_board_piece(shm, task->op, shm->size);
    size_t operand = 0;
    if (!pgs_reduction_is_regular(task->op->reduction) && pgs_operand_bytes(task->op) <= piece)
        operand = pgs_operand_bytes(task->op);
    if (operand > 0)
        piece -= piece % operand;
    *PGS_STATE(task, struct split) =
        (struct split){.bypasses = pgs_result_bypasses(shm, task->op),
                       .piece = piece,
                       .grain = operand > 0 ? operand : PGS_CACHE_LINE,
                       .operand = operand,
                       .segments = pgs_rounds_for(task->op->bytes, piece * (size_t)shm->size)};
    pgs_board_begin(shm, task->op);
    return step(task);
}

const struct pgs_algorithm pgs_shm_split = PGS_BOARD_ALGORITHM("split", can_run, start, step);
