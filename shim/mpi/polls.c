#include "shim/mpi/polls.h"

#include "algos/messages/messages.h"
#include "core/engine/hook.h"
#include "core/engine/wait.h"
#include "shim/mpi/handles.h"

/* After this the barrier begins all the same, so that it can explain a member that never comes. */
#define PUSHING_TIME PGS_SECOND

atomic_bool pgs_mpi_host_may_lag, pgs_mpi_frees_requests, pgs_mpi_host_may_start_bsend;

static atomic_bool frees_hosts_requests;

void pgs_mpi_before_free(const MPI_Request *request)
{
    atomic_store_explicit(&pgs_mpi_frees_requests, true, memory_order_relaxed);
    if (!pgs_mpi_has_own(request, 1))
        atomic_store_explicit(&frees_hosts_requests, true, memory_order_relaxed);
}

/* Catching up with the host takes longer than the barrier, so it is left out where it can be. */
void pgs_mpi_after_barrier(void)
{
    const bool has_window = atomic_load_explicit(&pgs_expects_one_sided, memory_order_relaxed);
    pgs_messages_take_in();
    if (atomic_load_explicit(&frees_hosts_requests, memory_order_relaxed) ||
        (has_window && !(pgs_job.on_one_node && pgs_host_has(PGS_QUIRK_PUTS_ARE_DIRECT))))
        pgs_host_catch_up();
    else if (has_window)
        pgs_host_progress();
}

/* The host is left alone if it can be, since a callback of its own may be cancelling. */
void pgs_mpi_before_cancel(const MPI_Request *request)
{
    if (pgs_mpi_has_own(request, 1))
        pgs_messages_take_in();
    else if (pgs_running && pgs_mpi_may_lag())
        pgs_host_catch_up();
}

void pgs_mpi_before_idup(void)
{
    pgs_doorbell_ring_for_host();
    if (pgs_host_has(PGS_QUIRK_IDUP_RACES))
        pgs_host_hurry();
}

void pgs_mpi_before_buffering(enum pgs_mpi_family family)
{
    if (family == PGS_MPI_SEND_INIT)
        pgs_mpi_host_may_start_bsend = true;
    else if (pgs_mpi_may_lag())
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
