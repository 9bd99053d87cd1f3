/* refusal: opens a cell that matches no call, so that the peers fail with this rank. */
#include "algos/shm/blocks.h"

static enum pgs_step refuse(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    if (shm->size > 1 && !pgs_board_cell_is_free(shm))
        return PGS_STEP_IDLE;
    pgs_task_refuse_uneven(task);
    if (shm->size == 1)
        return PGS_STEP_FAILED;
    pgs_board_open(shm, 0, 0);
    return pgs_board_end(task);
}

static enum pgs_step start_refusal(struct pgs_task *task)
{
    pgs_board_begin(task->team->shm, task->op);
    task->team->shm->signature |= PGS_REFUSED;
    return refuse(task);
}

const struct pgs_algorithm pgs_shm_refusal =
    PGS_BOARD_ALGORITHM("refusal", NULL, start_refusal, refuse);
