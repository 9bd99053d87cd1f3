/* Short reductions, scans and allgathers on many ranks. The inputs go up a tree to rank 0, and what
 * all ranks need comes down again: the result, or for a scan or an allgather all inputs. Nothing is
 * reduced on the way, so the bits are those of the blocking call.
 *
 * A rank's subtree is a run of ranks that begins with it. Its children lie 1 to 7 ranks on, then 8
 * to 56 in steps of 8, and so on.
 *
 * Restrictions: equal blocks; no user op. Cost: 2 log8 n hops; rank 0 reads all inputs. */
#include <stdlib.h>

#include "algos/kernels/operands.h"
#include "algos/messages/rounds.h"
#include "algos/schedules/schedules.h"

#define RADIX 8

struct PGS_MAY_ALIAS funnel {
    bool has_passed_up;
    size_t expected_bytes; /* of all receives so far */
    const void **operands; /* one for each rank; from malloc, together with the next two */
    char *inputs;          /* of this rank's subtree, packed */
    char *common;          /* what comes down */
};

static struct funnel *state_of(struct pgs_task *task)
{
    return PGS_STATE(task, struct funnel);
}

/* The most ranks that this one's subtree can have. */
static int reach_of(int rank, int size)
{
    int reach = 1;
    while (reach < size && rank % (reach * RADIX) == 0)
        reach *= RADIX;
    return reach;
}

static int subtree_end(int rank, int size)
{
    const int end = rank + reach_of(rank, size);
    return end < size ? end : size;
}

static int parent_of(int rank, int size)
{
    return rank - rank % (reach_of(rank, size) * RADIX);
}

static bool hands_out_inputs(enum pgs_coll coll)
{
    return coll == PGS_ALLGATHER || pgs_coll_scans(coll);
}

static size_t input_bytes(const struct pgs_op *op)
{
    return op->bytes * (size_t)op->send.blocks;
}

static size_t common_bytes(const struct pgs_task *task)
{
    const size_t inputs = hands_out_inputs(task->op->coll) ? (size_t)task->team->facts.size : 1;
    return inputs * input_bytes(task->op);
}

static struct pgs_buffer plain(char *base, size_t bytes)
{
    return pgs_single_block(base, bytes, &(struct pgs_type){1, 1, NULL});
}

/* Where the inputs of that rank's subtree lie, within this rank's. */
static struct pgs_buffer inputs_under(struct pgs_task *task, int rank)
{
    const size_t each = input_bytes(task->op);
    return plain(state_of(task)->inputs + (size_t)(rank - task->team->rank) * each,
                 (size_t)(subtree_end(rank, task->team->facts.size) - rank) * each);
}

static void receive(struct pgs_task *task, int peer, struct pgs_buffer block)
{
    state_of(task)->expected_bytes += block.count;
    pgs_round_receive(task, peer, &block);
}

/* Reduces the first inputs of all, into `packed` or else the receive buffer. */
static void reduce(struct pgs_task *task, const char *inputs, int count, char *packed)
{
    const size_t each = input_bytes(task->op);
    const void **operands = state_of(task)->operands;
    for (int rank = 0; rank < count; rank++)
        operands[rank] = inputs + (size_t)rank * each;
    pgs_reduce(
        task->op,
        (struct pgs_operands){operands, count, PGS_NONE_OWN, .bytes = each, .packed = packed},
        &task->error);
}

static void take_result(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const int rank = task->team->rank, size = task->team->facts.size;
    const char *common = state_of(task)->common;
    if (pgs_coll_scans(op->coll))
        reduce(task, common, pgs_coll_inputs(op->coll, rank, size), NULL);
    else if (op->coll == PGS_ALLGATHER)
        for (int peer = 0; peer < size; peer++)
            pgs_block_write(
                &op->recv, peer, 0, common + (size_t)peer * op->bytes,
                pgs_fitting_bytes(task, peer, op->bytes, pgs_block_bytes(&op->recv, peer)));
    else
        pgs_block_write(&op->recv, 0, 0, common + (size_t)pgs_block_of(&op->send, rank) * op->bytes,
                        op->bytes);
}

static enum pgs_step pass_down(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const int rank = task->team->rank, size = task->team->facts.size;
    const struct pgs_buffer common = plain(state_of(task)->common, common_bytes(task));
    /* The child with the most below it comes first. */
    for (int child = subtree_end(rank, size) - 1; child > rank && op->coll != PGS_REDUCE; child--)
        if (parent_of(child, size) == rank)
            pgs_round_send(task, child, &common);
    if (op->coll == PGS_REDUCE && rank != op->root)
        pgs_round_send(task, op->root, &common);
    if (op->recv.blocks > 0)
        take_result(task);
    return PGS_STEP_DONE;
}

static enum pgs_step pass_up(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const int rank = task->team->rank, parent = parent_of(rank, task->team->facts.size);
    const struct pgs_buffer inputs = inputs_under(task, rank);
    pgs_round_send(task, parent, &inputs);
    state_of(task)->has_passed_up = true;
    if (op->coll == PGS_REDUCE && rank != op->root)
        return PGS_STEP_DONE;
    receive(task, op->coll == PGS_REDUCE ? 0 : parent,
            plain(state_of(task)->common, common_bytes(task)));
    return PGS_STEP_MOVED;
}

static enum pgs_step step(struct pgs_task *task)
{
    struct funnel *funnel = state_of(task);
    if (!pgs_schedule_has_received(task, funnel->expected_bytes))
        return PGS_STEP_DONE;
    if (task->team->rank > 0)
        return funnel->has_passed_up ? pass_down(task) : pass_up(task);
    if (hands_out_inputs(task->op->coll))
        funnel->common = funnel->inputs;
    else
        reduce(task, funnel->inputs, task->team->facts.size, funnel->common);
    return pass_down(task);
}

static bool make_room(struct pgs_task *task)
{
    struct funnel *funnel = state_of(task);
    const int rank = task->team->rank, size = task->team->facts.size;
    const size_t operands = pgs_round_up((size_t)size * sizeof(void *), PGS_CACHE_LINE);
    const size_t inputs = (size_t)(subtree_end(rank, size) - rank) * input_bytes(task->op);
    if (!(funnel->operands = (const void **)malloc(operands + inputs + common_bytes(task))))
        return pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "there is no memory for the inputs");
    funnel->inputs = (char *)funnel->operands + operands;
    funnel->common = funnel->inputs + inputs;
    return true;
}

static enum pgs_step start(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const int rank = task->team->rank, size = task->team->facts.size;
    *state_of(task) = (struct funnel){0};
    if (op->bytes == 0 || !make_room(task))
        return PGS_STEP_DONE;
    for (int block = 0; block < op->send.blocks; block++)
        pgs_block_read(&op->send, block, 0, state_of(task)->inputs + (size_t)block * op->bytes,
                       op->bytes);
    for (int child = rank + 1; child < subtree_end(rank, size); child = subtree_end(child, size))
        receive(task, child, inputs_under(task, child));
    return PGS_STEP_MOVED;
}

static bool abandon(struct pgs_task *task)
{
    free((void *)state_of(task)->operands);
    return true;
}

const struct pgs_algorithm pgs_schedule_funnel = {
    .name = "funnel", .path = PGS_PATH_SHM, .start = start, .step = step, .abandon = abandon};
