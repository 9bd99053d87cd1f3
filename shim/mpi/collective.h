/* A described collective on its way into the engine, and its status on the way back. */
#ifndef PGS_SHIM_MPI_COLLECTIVE_H
#define PGS_SHIM_MPI_COLLECTIVE_H

#include "core/host/job.h"
#include "shim/mpi/polls.h"
#include "shim/route/submit.h"

/* These return MPI error codes. `uneven` tells that this rank's own blocks differ in size. */
int pgs_mpi_route_and_run(struct pgs_mpi_call *call, struct pgs_request *request, bool uneven);

/* Explains a timeout and waits on, if the request has not ended; then raises its error, if any. */
int pgs_mpi_conclude(struct pgs_request *request, bool has_ended, const char *name);

/* For a request that has its algorithm. */
PGS_INLINE int pgs_mpi_run(struct pgs_request *request, const char *name)
{
    const bool is_barrier = request->op.coll == PGS_BARRIER;
    if (is_barrier && PGS_UNLIKELY(atomic_load_explicit(&pgs_channels.busy, memory_order_relaxed)))
        pgs_mpi_push_sends(request->task.team);
    bool has_ended = pgs_run(request, NULL, pgs_job.timeout);
    pgs_mpi_set_may_lag(true);
    if (is_barrier && has_ended &&
        PGS_UNLIKELY(atomic_load_explicit(&pgs_mpi_frees_requests, memory_order_relaxed) ||
                     atomic_load_explicit(&pgs_expects_one_sided, memory_order_relaxed)))
        pgs_mpi_after_barrier();
    return PGS_LIKELY(has_ended && request->task.error.code == PGS_OK)
               ? MPI_SUCCESS
               : pgs_mpi_conclude(request, has_ended, name);
}

/* With a timeout in force, tells the node's other ranks of a collective that is passed on, because
 * the host cannot tell who is missing. */
int pgs_mpi_announce(const struct pgs_mpi_call *call);

#endif
