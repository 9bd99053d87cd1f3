#include "core/engine/task.h"

size_t pgs_fitting_bytes(struct pgs_task *task, int sender, size_t sent, size_t room)
{
    if (sent > room && task->error.code == PGS_OK)
        pgs_fail(&task->error, PGS_ERR_TRUNCATED,
                 "rank %d sent %zu bytes, but rank %d has room for only %zu", sender, sent,
                 task->team->rank, room);
    return pgs_min(sent, room);
}

void pgs_task_refuse_uneven(struct pgs_task *task)
{
    pgs_fail(&task->error, PGS_ERR_MISMATCH,
             "rank %d sends blocks of %zu bytes but receives blocks of %zu; they must be equal",
             task->team->rank, pgs_block_bytes(&task->op->send, 0),
             pgs_block_bytes(&task->op->recv, 0));
}

enum pgs_step pgs_task_cancelled(struct pgs_task *task)
{
    pgs_fail(&task->error, PGS_ERR_CANCELLED, "cancelled");
    return PGS_STEP_FAILED;
}

bool pgs_task_inspect(struct pgs_task *task, struct pgs_rank_list *missing)
{
    return !task->algorithm->inspect || task->algorithm->inspect(task, missing);
}

bool pgs_task_abandon(struct pgs_task *task)
{
    return task->algorithm->abandon && task->algorithm->abandon(task);
}
