/* The calls that a program repeats until they find something: tests and nonblocking probes.
 *
 * A host's collective also takes in the messages that were sent before it. The standard does not
 * promise that, but programs that send, meet in a barrier and then poll just once rely on it.
 * pgshim's collectives leave those messages in the host's queue. So after one, a poll that misses
 * lets the host catch up and asks again. Where no poll need follow, pgshim catches up by itself. */
#ifndef PGS_SHIM_MPI_POLLS_H
#define PGS_SHIM_MPI_POLLS_H

#include <stdatomic.h>

#include "algos/messages/progress.h"
#include "core/host/quirks.h"
#include "shim/mpi/call.h"
#include "shim/mpi/transfers.h"

/* From a collective until a poll misses twice in a row. */
extern atomic_bool pgs_mpi_host_may_lag;

PGS_INLINE bool pgs_mpi_may_lag(void)
{
    return atomic_load_explicit(&pgs_mpi_host_may_lag, memory_order_relaxed);
}

/* Takes in what has been sent to this rank, through pgshim or the host: whichever has the request.
 */
void pgs_mpi_before_cancel(const MPI_Request *request);

/* Set by pgs_mpi_before_free. A program may expect a barrier to complete a freed request, or a
 * one-sided call that it has not flushed. pgs_mpi_after_barrier sees to both. */
extern atomic_bool pgs_mpi_frees_requests;
void pgs_mpi_before_free(const MPI_Request *request);
void pgs_mpi_after_barrier(void);

/* Programs get by PGS_QUIRK_IDUP_RACES because their next calls end the idup. pgshim's must too. */
void pgs_mpi_before_idup(void);

/* Before the host gets a buffered send. It may not yet have heard that the last one is received,
 * and would find its buffer full. */
extern atomic_bool pgs_mpi_host_may_start_bsend;
void pgs_mpi_before_buffering(enum pgs_mpi_family family);

/* Before a barrier: puts the sends to the team's members that wait for room into their rings. */
void pgs_mpi_push_sends(const struct pgs_team *team);

/* Writes only a change, so that threads can share the cache line. */
PGS_INLINE void pgs_mpi_set_may_lag(bool value)
{
    if (PGS_UNLIKELY(pgs_mpi_may_lag() != value))
        atomic_store_explicit(&pgs_mpi_host_may_lag, value, memory_order_relaxed);
}

PGS_INLINE bool pgs_mpi_is_poll(enum pgs_mpi_family family)
{
    return family == PGS_MPI_TEST || family == PGS_MPI_IPROBE || family == PGS_MPI_GET_STATUS ||
           family == PGS_MPI_WIN_TEST;
}

/* Before the host gets a call. If that sets messages going, a sleeping peer may have to help.
 * Returns whether it has begun a vigil, which the caller ends after the call. */
PGS_INLINE bool pgs_mpi_before_host(const struct pgs_mpi_call *call)
{
    const enum pgs_mpi_family family = call->entry->family;
    if (call->entry->shape == PGS_BUFFERED ||
        (family == PGS_MPI_START && PGS_UNLIKELY(pgs_mpi_host_may_start_bsend)))
        pgs_mpi_before_buffering(family);
    if (family == PGS_MPI_ICOLLECTIVE || family == PGS_MPI_START || family == PGS_MPI_MRECV ||
        family == PGS_MPI_IMRECV || (pgs_mpi_names_dest(family) && call->dest != MPI_PROC_NULL) ||
        (pgs_mpi_names_source(family) && !pgs_mpi_is_poll(family) && call->source != MPI_PROC_NULL))
        pgs_doorbell_ring_for_host();
    else if (family == PGS_MPI_WAIT || family == PGS_MPI_COLLECTIVE || family == PGS_MPI_FILE_IO ||
             family == PGS_MPI_RMA)
        pgs_doorbell_ring(PGS_BELL_HOST);
    return pgs_mpi_vigil_for(call);
}

/* Whether a call that returned `code` is a poll that found nothing. */
PGS_INLINE bool pgs_mpi_missed(const struct pgs_mpi_call *call, int code)
{
    return pgs_mpi_is_poll(call->entry->family) && code == MPI_SUCCESS &&
           (call->entry->shape == PGS_SOME ? *call->outcount == 0 : !*call->flag);
}

/* Where a poll that has failed looks like a miss, only the careful way can tell them apart. */
PGS_INLINE bool pgs_mpi_poll_needs_care(enum pgs_mpi_family family)
{
    return pgs_mpi_is_poll(family) && PGS_UNLIKELY(pgs_mpi_may_lag()) &&
           pgs_host_has(PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS);
}

PGS_INLINE bool pgs_mpi_should_ask_again(const struct pgs_mpi_call *call, int code)
{
    return pgs_mpi_missed(call, code) && PGS_UNLIKELY(pgs_mpi_may_lag());
}

#endif
