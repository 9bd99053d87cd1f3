/* The status that a wait or test gives for a request of pgshim's. */
#ifndef PGS_SHIM_MPI_STATUSES_H
#define PGS_SHIM_MPI_STATUSES_H

#include "shim/mpi/handles.h"

/* For one that is null or inactive. */
void pgs_mpi_set_empty_status(MPI_Status *status);

void pgs_mpi_set_status_of_send(MPI_Status *status, const struct pgs_mpi_request *own,
                                bool cancelled);

/* `own` is NULL for a send that was complete at once. */
PGS_INLINE void pgs_mpi_set_status(MPI_Status *status, const struct pgs_mpi_request *own,
                                   bool cancelled)
{
    if (own && own->request.kind != PGS_SEND)
        pgs_status_set(status, own->request.task.envelope, cancelled);
    else if (status != MPI_STATUS_IGNORE)
        pgs_mpi_set_status_of_send(status, own, cancelled);
}

#endif
