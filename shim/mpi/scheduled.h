/* The collectives that run as schedules of messages: the nonblocking, the persistent and the
 * neighbourhood ones, wherever pgshim carries the communicator's messages. So do the blocking ones
 * with a root, on a communicator that has no others. */
#ifndef PGS_SHIM_MPI_SCHEDULED_H
#define PGS_SHIM_MPI_SCHEDULED_H

#include "shim/mpi/call.h"
#include "shim/mpi/handles.h"

PGS_INLINE bool pgs_mpi_may_schedule(const struct pgs_mpi_entry *entry)
{
    return entry->family == PGS_MPI_ICOLLECTIVE || entry->family == PGS_MPI_COLLECTIVE_INIT ||
           (entry->family == PGS_MPI_COLLECTIVE && entry->shape >= PGS_NEIGHBOR_ALLGATHER);
}

/* Returns as the functions of messages.h do. */
int pgs_mpi_schedule(const struct pgs_mpi_call *call);

/* Starts a collective that has been described. */
void pgs_mpi_start_scheduled(struct pgs_mpi_request *own, const struct pgs_mpi_entry *entry);

#endif
