/* alone: every collective on one rank, where it is at most a copy.
 *
 * Cost: one copy of the block. It needs no shared memory. */
#include "algos/shm/blocks.h"

static bool can_run(const struct pgs_op *op, const struct pgs_facts *facts)
{
    (void)op;
    return facts->size == 1;
}

static enum pgs_step run(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    if (pgs_keeps_own_block(op)) {
        size_t bytes = pgs_fitting_bytes(task, task->team->rank, pgs_block_bytes(&op->send, 0),
                                         pgs_block_bytes(&op->recv, 0));
        pgs_block_copy(&op->recv, 0, &op->send, 0, 0, bytes);
    }
    return task->error.code == PGS_OK ? PGS_STEP_DONE : PGS_STEP_FAILED;
}

const struct pgs_algorithm pgs_shm_alone = {
    .name = "alone", .path = PGS_PATH_SHM, .can_run = can_run, .start = run, .step = run};
