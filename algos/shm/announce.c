/* announce: a collective without its data, which goes before one that the host runs. It lets the
 * ranks compare their calls, and lets a timeout name those that have not come. A rank waits only
 * for the peers whose data it needs anyway, and in a barrier, which stands for any other call, for
 * none.
 *
 * Cost: one hop. */
#include "algos/shm/blocks.h"

struct PGS_MAY_ALIAS announce {
    int heard;
};

static enum pgs_step step(struct pgs_task *task)
{
    struct announce *state = PGS_STATE(task, struct announce);
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_sources sources = pgs_board_sources(shm, task->op->coll, task->op->root);
    if (!shm->opened) {
        if (!pgs_board_cell_is_free(shm))
            return PGS_STEP_IDLE;
        pgs_board_open(shm, 0, 0);
    }
    for (; task->op->coll != PGS_BARRIER && state->heard < sources.count; state->heard++)
        if (!pgs_board_await(task, pgs_board_source(shm, sources, state->heard), 0))
            return pgs_board_stalled(task);
    return pgs_board_end(task);
}

static enum pgs_step start(struct pgs_task *task)
{
    PGS_STATE(task, struct announce)->heard = 0;
    pgs_board_begin(task->team->shm, task->op);
    return step(task);
}

const struct pgs_algorithm pgs_shm_announce = PGS_BOARD_ALGORITHM("announce", NULL, start, step);
