/* tree: a barrier or small allreduce that goes up the node's tree and comes down again.
 *
 * On the way up (round 0) the ranks only collect their subtrees' inputs. The top reduces them all
 * in rank order, so the bits depend neither on the tree nor on the algorithm. The result comes down
 * in round 1. The inputs of all ranks must fit one slot.
 *
 * Cost on n ranks with m bytes: 2 log8(n) hops, of which one each way leaves a cache or a package;
 * O(n) cache misses in all where eager has n^2; the top reads n m. */
#include "algos/kernels/operands.h"
#include "algos/shm/shm.h"
#include "core/shm/pool.h"

enum {
    UP,
    DOWN
};

struct PGS_MAY_ALIAS tree {
    uint32_t claimed; /* slots */
    int collected;    /* ranks of its subtree */
    bool went_up;
};

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    return pgs_is_one_node(facts) && (op->coll == PGS_BARRIER || op->coll == PGS_ALLREDUCE) &&
           op->bytes <= PGS_SLOT_BYTES / (size_t)facts->size;
}

/* Each round has half of the cell, for data that fits. */
static char *place_of(const struct pgs_shm *shm, int rank, int round, size_t bytes)
{
    const size_t half = PGS_CELL_BYTES / 2;
    return bytes <= half ? (char *)pgs_board_cell(shm, rank)->data + half * (size_t)round
                         : (char *)pgs_board_slot(shm, rank, (uint32_t)round);
}

static bool open_cell(struct tree *state, struct pgs_shm *shm, const struct pgs_op *op)
{
    if (!pgs_board_has_room(shm, op->bytes * (size_t)shm->shape.branches[shm->rank].weight))
        return false;
    for (; op->bytes > 0 && state->claimed <= DOWN; state->claimed++)
        if (!pgs_board_claim(shm, state->claimed, shm->shape.neighbours))
            return false;
    pgs_board_open(shm, 0, 0);
    return true;
}

static bool collect(struct tree *state, struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_branch *me = &shm->shape.branches[shm->rank];
    const size_t bytes = task->op->bytes;
    char *inputs = place_of(shm, shm->rank, UP, bytes * (size_t)me->weight);
    while (state->collected < me->weight) {
        int child = shm->shape.rank_at[me->position + state->collected];
        if (!pgs_board_await(task, child, UP + 1))
            return false;
        int weight = shm->shape.branches[child].weight;
        pgs_copy(inputs + bytes * (size_t)state->collected,
                 place_of(shm, child, UP, bytes * (size_t)weight), bytes * (size_t)weight);
        state->collected += weight;
    }
    if (bytes > 0)
        pgs_block_read(&task->op->send, 0, 0, inputs, bytes);
    return true;
}

static void reduce_all(struct pgs_task *task, char *result)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const char *inputs = place_of(shm, shm->rank, UP, op->bytes * (size_t)shm->size);
    for (int rank = 0; rank < shm->size; rank++)
        shm->inputs[rank] = inputs + op->bytes * (size_t)shm->shape.branches[rank].position;
    pgs_reduce(op,
               (struct pgs_operands){shm->inputs, shm->size, PGS_NONE_OWN, .bytes = op->bytes,
                                     .packed = result},
               &task->error);
}

static enum pgs_step step(struct pgs_task *task)
{
    struct tree *state = PGS_STATE(task, struct tree);
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_op *op = task->op;
    const struct pgs_branch *me = &shm->shape.branches[shm->rank];
    if (!shm->opened && !open_cell(state, shm, op))
        return PGS_STEP_IDLE;
    if (!state->went_up) {
        if (!collect(state, task))
            return pgs_board_stalled(task);
        pgs_board_post(shm, UP + 1);
        state->went_up = true;
    }

    char *result = place_of(shm, shm->rank, DOWN, op->bytes);
    if (me->parent >= 0) {
        if (!pgs_board_await(task, me->parent, DOWN + 1))
            return pgs_board_stalled(task);
        pgs_copy(result, place_of(shm, me->parent, DOWN, op->bytes), op->bytes);
    } else if (op->bytes > 0) {
        reduce_all(task, result);
    }
    pgs_board_post_result(task, DOWN + 1);
    if (op->bytes > 0)
        pgs_block_write(&op->recv, 0, 0, result, op->bytes);
    pgs_board_all_arrived(shm);
    return pgs_board_end(task);
}

static enum pgs_step start(struct pgs_task *task)
{
    *PGS_STATE(task, struct tree) = (struct tree){.collected = 1};
    pgs_board_begin(task->team->shm, task->op);
    return step(task);
}

const struct pgs_algorithm pgs_shm_tree = PGS_BOARD_ALGORITHM("tree", can_run, start, step);
