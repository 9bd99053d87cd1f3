#include "core/engine/task.h"

#include "core/engine/wait.h"
#include "core/float_mode.h"

size_t pgs_fitting_bytes(struct pgs_task *task, int sender, size_t sent, size_t room)
{
    if (sent > room && task->error.code == PGS_OK)
        pgs_fail(&task->error, PGS_ERR_TRUNCATED,
                 "rank %d sent %zu bytes, but rank %d has room for only %zu", sender, sent,
                 task->team->rank, room);
    return pgs_min(sent, room);
}

bool pgs_task_inspect(struct pgs_task *task, struct pgs_rank_list *missing)
{
    return !task->algorithm->inspect || task->algorithm->inspect(task, missing);
}

bool pgs_task_review(struct pgs_task *task, double waited, double *noted,
                     struct pgs_rank_list *missing)
{
    if (!pgs_task_inspect(task, missing))
        return false;
    if (pgs_reporting && task->team->members && missing->count > 0) {
        int blamed = (int)pgs_min((size_t)missing->count, PGS_COUNT_OF(missing->first));
        for (int i = 0; i < blamed; i++)
            pgs_report_late(task->team->members[missing->first[i]].world_rank,
                            (int64_t)((waited - *noted) * 1e9 / blamed));
    }
    *noted = waited;
    return true;
}

PGS_COLD static bool may_keep_waiting(struct pgs_task *task, double waited, double *noted,
                                      struct pgs_deadline *deadline)
{
    struct pgs_rank_list missing = {0};
    if (!pgs_task_review(task, waited, noted, &missing))
        return false;
    if (deadline->seconds > 0 && waited >= deadline->seconds) {
        deadline->passed(task, deadline->call, pgs_rank_list_text(&missing));
        deadline->seconds = 0;
    }
    return true;
}

bool pgs_task_finish(struct pgs_task *task, enum pgs_step step, struct pgs_deadline deadline)
{
    while (!pgs_step_is_final(step)) {
        struct pgs_waiter waiter = {0};
        double noted = 0;
        while ((step = task->algorithm->step(task)) == PGS_STEP_IDLE) {
            if (!pgs_wait(&waiter))
                continue;
            struct pgs_float_mode mode = pgs_float_enter();
            bool may = may_keep_waiting(task, pgs_waited(&waiter), &noted, &deadline);
            pgs_float_leave(mode);
            if (!may)
                return false;
        }
    }
    return step == PGS_STEP_DONE;
}
