#include "shim/mpi/polls.h"

#include "algos/messages/messages.h"
#include "core/engine/hook.h"
#include "core/engine/wait.h"
#include "shim/mpi/await.h"

/* After this the barrier begins all the same, so that it can explain a member that never comes. */
#define PUSHING_TIME PGS_SECOND

atomic_bool pgs_mpi_host_may_lag, pgs_mpi_frees_requests;

void pgs_mpi_catch_up(void)
{
    pgs_mpi_sweep();
    pgs_host_catch_up();
}

/* The host is left alone if it can be, since a callback of its own may be cancelling. */
void pgs_mpi_before_cancel(const MPI_Request *request)
{
    if (pgs_mpi_has_own(request, 1))
        pgs_mpi_sweep();
    else if (pgs_running && pgs_mpi_may_lag())
        pgs_host_catch_up();
}

static enum pgs_step poll_pushed(void *context)
{
    const struct pgs_team *team = context;
    if (pgs_messages_poll())
        return PGS_STEP_MOVED;
    bool waits = false;
    pgs_lock();
    for (int rank = 0; rank < team->facts.size; rank++)
        waits |= team->messages.channels[rank]->lines[PGS_LINE_ENVELOPES].first != NULL;
    pgs_unlock();
    return waits ? PGS_STEP_IDLE : PGS_STEP_DONE;
}

void pgs_mpi_push_sends(const struct pgs_team *team)
{
    if (team->messages.channels)
        pgs_wait(poll_pushed, (void *)team, PUSHING_TIME);
}
