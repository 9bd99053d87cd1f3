#include "shim/mpi/statuses.h"

#include "core/host/quirks.h"

static const struct pgs_envelope empty = {MPI_ANY_SOURCE, MPI_ANY_TAG, 0};

void pgs_mpi_set_empty_status(MPI_Status *status)
{
    pgs_status_set(status, empty, false);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

/* The standard leaves a send's status open, but programs read what their host puts there. MPICH
 * keeps the source and tag of the last receive. */
void pgs_mpi_set_status_of_send(MPI_Status *status, const struct pgs_mpi_request *own,
                                bool cancelled)
{
    struct pgs_envelope envelope = empty;
    if (!pgs_host_has(PGS_QUIRK_SENDS_FILL_STATUSES))
        envelope = (struct pgs_envelope){status->MPI_SOURCE, status->MPI_TAG, 0};
    else if (own)
        envelope = (struct pgs_envelope){own->request.task.team->rank, own->request.tag,
                                         pgs_block_bytes(&own->request.op.send, 0)};
    pgs_status_set(status, envelope, cancelled);
}
