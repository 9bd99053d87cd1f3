/* Stages the buffers of a collective that is made of messages, as a whole. */
#include <sched.h>
#include <stdlib.h>

#include "gpu/pipe.h"
#include "gpu/stage.h"

struct whole {
    struct pgs_pipe base;
    struct pgs_stage *stage;
    struct pgs_op op; /* on the copies */
};

/* Not the wait loop, since this may run inside the transport. A stage holds only copies. */
static bool settle(struct pgs_stage *stage, struct pgs_error *error)
{
    enum pgs_step step;
    while (!pgs_step_is_final(step = pgs_stage_step(stage, error)))
        if (step == PGS_STEP_IDLE)
            sched_yield();
    return step == PGS_STEP_DONE;
}

static void deliver(struct pgs_pipe *base, struct pgs_error *error)
{
    struct whole *whole = (struct whole *)base;
    if (!error->code) {
        pgs_stage_drain(whole->stage, SIZE_MAX);
        settle(whole->stage, error);
    }
    pgs_stage_close(whole->stage);
    free(whole);
}

bool pgs_gpu_stage_whole(struct pgs_task *task, const struct pgs_neighbors *neighbors)
{
    const struct pgs_op *op = task->op;
    struct pgs_stage_plan plan = pgs_stage_plan_of(op);
    struct pgs_stage *stage;
    plan.neighbors = neighbors;
    plan.packed = !pgs_coll_reduces(op->coll) && !op->in_place;
    if (!pgs_stage_prepare(&stage, &plan, &task->error) || !stage)
        return !task->error.code;
    struct whole *whole = malloc(sizeof *whole);
    if (!whole) {
        pgs_stage_close(stage);
        return pgs_fail(&task->error, PGS_ERR_NO_MEMORY, "out of memory for staging");
    }
    *whole = (struct whole){{.close = deliver}, stage, *op};
    pgs_stage_redirect(stage, &whole->op);
    pgs_stage_fill(stage);
    if (!settle(stage, &task->error)) {
        deliver(&whole->base, &task->error);
        return false;
    }
    task->op = &whole->op;
    task->pipe = &whole->base;
    task->staged = true;
    return true;
}
