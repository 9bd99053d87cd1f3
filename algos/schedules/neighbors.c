/* The neighbourhood collectives: one message to and from each neighbour, in one round. */
#include "core/host/neighbors.h"

#include "algos/messages/rounds.h"
#include "algos/schedules/schedules.h"

/* On a grid two neighbours may be one rank. What goes one way arrives from the other, so the
 * receives of each dimension change places. */
static enum pgs_step start(struct pgs_task *task)
{
    const struct pgs_op *op = task->op;
    const struct pgs_neighbors *neighbors = task->team->messages.neighbors;
    const struct pgs_degrees degrees = neighbors->degrees;
    const int *sources = neighbors->ranks, *destinations = sources + degrees.sources;
    for (int i = 0; i < degrees.destinations; i++) {
        const struct pgs_buffer block = pgs_block_as_buffer(&op->send, pgs_block_of(&op->send, i));
        if (destinations[i] != MPI_PROC_NULL)
            pgs_round_send(task, destinations[i], &block);
    }
    for (int turn = 0; turn < degrees.sources; turn++) {
        const int i = degrees.topology == MPI_CART ? turn ^ 1 : turn;
        const struct pgs_buffer block = pgs_block_as_buffer(&op->recv, i);
        if (sources[i] != MPI_PROC_NULL)
            pgs_round_receive(task, sources[i], &block);
    }
    return PGS_STEP_DONE;
}

const struct pgs_algorithm pgs_schedule_neighbors = {
    .name = "neighbors", .path = PGS_PATH_SHM, .start = start};
