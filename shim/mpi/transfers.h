/* Long transfers that the host runs. Their peers must stay awake, so the calls that may move their
 * data keep a vigil (core/engine/doorbell.h). Short ones need only a ring.
 *
 * Few calls tell which transfers have ended. So a thread counts the bytes that it has named, and
 * forgets half of them in each call that waits. */
#ifndef PGS_SHIM_MPI_TRANSFERS_H
#define PGS_SHIM_MPI_TRANSFERS_H

#include "core/engine/doorbell.h"
#include "core/types/predefined.h"
#include "shim/mpi/call.h"

#define PGS_LONG_TRANSFER (256 * PGS_KIB)

/* A call costs the host as much as some bytes do, and a derived type may have any size. */
#define PGS_BYTES_FOR_A_CALL 256
#define PGS_BYTES_FOR_A_DERIVED_TYPE PGS_LONG_TRANSFER

extern PGS_THREAD_LOCAL size_t pgs_mpi_bytes_in_transfer;

PGS_INLINE void pgs_mpi_count_transfer(int64_t count, MPI_Datatype datatype)
{
    if (count <= 0)
        return;
    const size_t size = pgs_predefined((uintptr_t)datatype)->size;
    pgs_mpi_bytes_in_transfer +=
        PGS_BYTES_FOR_A_CALL + (size ? (size_t)count * size : PGS_BYTES_FOR_A_DERIVED_TYPE);
}

/* These return whether they have begun a vigil, which the caller ends after the host's call. */

PGS_INLINE bool pgs_mpi_vigil_if_due(void)
{
    if (PGS_LIKELY(pgs_mpi_bytes_in_transfer < PGS_LONG_TRANSFER))
        return false;
    pgs_doorbell_begin_vigil();
    return true;
}

PGS_INLINE bool pgs_mpi_vigil_for_wait(void)
{
    const bool began = pgs_mpi_vigil_if_due();
    pgs_mpi_bytes_in_transfer /= 2;
    return began;
}

PGS_INLINE bool pgs_mpi_vigil_for(const struct pgs_mpi_call *call)
{
    const enum pgs_mpi_family family = call->entry->family;
    if (family == PGS_MPI_RMA) { /* Open MPI 5 moves the data of some before it returns */
        pgs_mpi_count_transfer(call->target_count, call->target_type);
        return pgs_mpi_vigil_if_due();
    }
    if (family == PGS_MPI_COLLECTIVE || family == PGS_MPI_ICOLLECTIVE) {
        pgs_mpi_count_transfer(call->count, call->datatype);
        pgs_mpi_count_transfer(call->sendcount, call->sendtype);
    } else if (pgs_mpi_names_dest(family) && call->dest != MPI_PROC_NULL) {
        pgs_mpi_count_transfer(call->sendcount, call->sendtype);
    }
    return (family == PGS_MPI_COLLECTIVE || family == PGS_MPI_SEND || family == PGS_MPI_SENDRECV ||
            family == PGS_MPI_WAIT) &&
           pgs_mpi_vigil_for_wait();
}

#endif
