#include "shim/pg/staging.h"

#include "core/engine/wait.h"

bool pgs_staging_begin(struct pgs_staging *staging, const pg_group *group, const struct pgs_op *op,
                       enum pgs_staging_way way, struct pgs_error *error)
{
    *staging = (struct pgs_staging){.active = true, .way = way};
    return pgs_mark_set(&staging->mark, group->stream, op, error);
}

static bool open_once(struct pgs_staging *staging, const struct pgs_op *op, struct pgs_error *error)
{
    if (staging->opened || staging->way == PGS_STAGE_LATER)
        return true;
    staging->opened = true;
    return staging->way == PGS_STAGE_ALWAYS ? pgs_stage_mirror(&staging->stage, op, error)
                                            : pgs_stage_open(&staging->stage, op, error);
}

enum pgs_step pgs_staging_prepare(struct pgs_staging *staging, const struct pgs_op *op,
                                  struct pgs_error *error)
{
    /* With no input, staged output need not wait for the stream until it is delivered. */
    if (op->send.blocks == 0) {
        if (!open_once(staging, op, error))
            return PGS_STEP_FAILED;
        if (staging->stage)
            return pgs_stage_step(staging->stage, error);
    }
    enum pgs_step step = pgs_mark_step(&staging->mark, error);
    if (step != PGS_STEP_DONE)
        return step;
    if (!open_once(staging, op, error))
        return PGS_STEP_FAILED;
    return staging->stage ? pgs_stage_step(staging->stage, error) : PGS_STEP_DONE;
}

bool pgs_staging_prepare_now(struct pgs_staging *staging, const struct pgs_op *op,
                             struct pgs_error *error)
{
    struct pgs_waiter waiter = {0};
    enum pgs_step step;
    while (!pgs_step_is_final(step = pgs_staging_prepare(staging, op, error)))
        pgs_wait(&waiter);
    return step == PGS_STEP_DONE;
}

enum pgs_step pgs_staging_deliver(struct pgs_staging *staging, size_t bytes,
                                  struct pgs_error *error)
{
    if (!staging->stage)
        return PGS_STEP_DONE;
    if (!staging->draining) {
        enum pgs_step step = pgs_mark_step(&staging->mark, error);
        if (step != PGS_STEP_DONE)
            return step;
        pgs_stage_drain(staging->stage, bytes);
        staging->draining = true;
    }
    return pgs_stage_step(staging->stage, error);
}

void pgs_staging_end(struct pgs_staging *staging, bool host_let_go)
{
    if (!staging->active)
        return;
    pgs_mark_drop(&staging->mark);
    if (host_let_go)
        pgs_stage_close(staging->stage);
    *staging = (struct pgs_staging){0};
}
