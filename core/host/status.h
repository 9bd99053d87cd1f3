/* Writing an MPI_Status, whose hidden members each ABI has in its own way. */
#ifndef PGS_CORE_HOST_STATUS_H
#define PGS_CORE_HOST_STATUS_H

#include "core/host/host.h"

/* Of a message: the rank and tag that it names, and what a receive has found. */
struct pgs_envelope {
    int peer, tag; /* a receive may name MPI_ANY_SOURCE and MPI_ANY_TAG */
    size_t bytes;
};

/* Fills in a status as the host would, but for its MPI_ERROR. It may be MPI_STATUS_IGNORE. */
PGS_INLINE void pgs_status_set(MPI_Status *status, struct pgs_envelope envelope, bool cancelled)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    status->MPI_SOURCE = envelope.peer;
    status->MPI_TAG = envelope.tag;
#if defined(OPEN_MPI) && !defined(MPI_ABI_VERSION)
    status->_cancelled = cancelled;
    status->_ucount = envelope.bytes;
#else
    const int low = (int)envelope.bytes;
    const int high = (int)(envelope.bytes >> 32 << 1 | cancelled);
#ifdef MPI_ABI_VERSION
    status->MPI_internal[0] = low;
    status->MPI_internal[1] = high;
#else
    status->count_lo = low;
    status->count_hi_and_cancelled = high;
#endif
#endif
}

/* Whether the host reads such a status as it was meant. */
bool pgs_host_reads_statuses(void);

#endif
