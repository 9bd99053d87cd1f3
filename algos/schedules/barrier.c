/* A barrier by dissemination: in round k a rank signals the one 2^k places on.
 *
 * Cost: log2 n hops. */
#include "algos/messages/rounds.h"
#include "algos/schedules/schedules.h"

struct PGS_MAY_ALIAS barrier {
    int distance;
};

static enum pgs_step step(struct pgs_task *task)
{
    static const struct pgs_buffer signal = {.base = (char *)"", .blocks = 1};
    struct barrier *barrier = PGS_STATE(task, struct barrier);
    const int rank = task->team->rank, size = task->team->facts.size;
    pgs_round_send(task, pgs_rank_after(task->team, rank, barrier->distance), &signal);
    pgs_round_receive(task, pgs_rank_after(task->team, rank, size - barrier->distance), &signal);
    barrier->distance *= 2;
    return barrier->distance < size ? PGS_STEP_MOVED : PGS_STEP_DONE;
}

static enum pgs_step start(struct pgs_task *task)
{
    PGS_STATE(task, struct barrier)->distance = 1;
    return step(task);
}

const struct pgs_algorithm pgs_schedule_barrier = {
    .name = "dissemination", .path = PGS_PATH_SHM, .start = start, .step = step};
