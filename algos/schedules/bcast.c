/* A broadcast down a tree. Its shape does not depend on the size, since a receiver may name more
 * than is sent.
 *
 * Cost: log8 n messages of the whole length, one after another. */
#include "algos/messages/rounds.h"
#include "algos/schedules/schedules.h"

#define CHILDREN 8

/* Places in the tree count from the root. */
static int own_place(const struct pgs_task *task)
{
    const int place = task->team->rank - task->op->root;
    return place < 0 ? place + task->team->facts.size : place;
}

static int rank_at(const struct pgs_task *task, int place)
{
    return pgs_rank_after(task->team, task->op->root, place);
}

static enum pgs_step pass_on(struct pgs_task *task)
{
    const int place = own_place(task);
    const int first = place * CHILDREN + 1;
    for (int child = first; child < first + CHILDREN && child < task->team->facts.size; child++)
        pgs_round_send(task, rank_at(task, child), place == 0 ? &task->op->send : &task->op->recv);
    return PGS_STEP_DONE;
}

static enum pgs_step start(struct pgs_task *task)
{
    const int place = own_place(task);
    if (task->op->bytes == 0)
        return PGS_STEP_DONE;
    if (place == 0)
        return pass_on(task);
    pgs_round_receive(task, rank_at(task, (place - 1) / CHILDREN), &task->op->recv);
    return PGS_STEP_MOVED;
}

const struct pgs_algorithm pgs_schedule_bcast = {
    .name = "message tree", .path = PGS_PATH_SHM, .start = start, .step = pass_on};
