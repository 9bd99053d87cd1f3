/* The program's own blocking call, made on the task's buffers, which may have been staged. */
#include "algos/host/host.h"

static enum pgs_step run(struct pgs_task *task)
{
    if (pgs_host_ok(task->original->call(task->original, task->op), "the host's collective",
                    &task->error))
        return PGS_STEP_DONE;
    task->error.raised = true;
    return PGS_STEP_FAILED;
}

const struct pgs_algorithm pgs_host_original = {
    .name = "host", .path = PGS_PATH_HOST, .blocks = true, .start = run, .step = run};
