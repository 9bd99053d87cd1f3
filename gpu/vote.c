#include "gpu/vote.h"

#include "algos/select/select.h"

/* A vote's own progress is not the collective's, and must not put off its timeout. */
static enum pgs_step run_until_idle(struct pgs_vote *vote, enum pgs_step step)
{
    while (step == PGS_STEP_MOVED)
        step = vote->task.algorithm->step(&vote->task);
    vote->open = step != PGS_STEP_DONE;
    return step;
}

enum pgs_step pgs_vote_start(struct pgs_vote *vote, struct pgs_team *team, int64_t *values,
                             size_t count)
{
    struct pgs_buffer buffer = {.base = (char *)values,
                                .blocks = 1,
                                .count = count,
                                .type = {.size = sizeof *values, .extent = sizeof *values}};
    vote->op = (struct pgs_op){.coll = PGS_ALLREDUCE,
                               .root = PGS_NO_ROOT,
                               .reduction = {PGS_I64, PGS_SUM},
                               .bytes = count * sizeof *values,
                               .in_place = true,
                               .send = buffer,
                               .recv = buffer};
    const struct pgs_algorithm *algorithm = pgs_select(&vote->op, &team->facts, PGS_NEED_ANY);
    pgs_task_init(&vote->task, team, &vote->op, algorithm);
    return run_until_idle(vote, algorithm->start(&vote->task));
}

enum pgs_step pgs_vote_step(struct pgs_vote *vote)
{
    return run_until_idle(vote, PGS_STEP_MOVED);
}

void pgs_vote_drop(struct pgs_vote *vote)
{
    vote->open = false;
    vote->lent |= vote->task.path != PGS_PATH_SHM;
}
