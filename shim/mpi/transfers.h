/* Long one-sided transfers, which the host runs. Their target must stay awake, so the calls that
 * may move their data keep a vigil (core/engine/doorbell.h). Short ones need only a ring.
 *
 * No call tells which transfers have ended. So a thread counts the bytes that it has named, and
 * forgets half of them in each call that waits. */
#ifndef PGS_SHIM_MPI_TRANSFERS_H
#define PGS_SHIM_MPI_TRANSFERS_H

#include "core/engine/doorbell.h"
#include "core/types/predefined.h"

#define PGS_LONG_TRANSFER (256 * PGS_KIB)

/* A call costs the host as much as some bytes do, and a derived type may have any size. */
#define PGS_BYTES_FOR_A_CALL 256
#define PGS_BYTES_FOR_A_DERIVED_TYPE PGS_LONG_TRANSFER

extern PGS_THREAD_LOCAL size_t pgs_mpi_bytes_in_transfer;

/* These return whether they have begun a vigil, which the caller then ends. */

PGS_INLINE bool pgs_mpi_vigil_if_due(void)
{
    if (PGS_LIKELY(pgs_mpi_bytes_in_transfer < PGS_LONG_TRANSFER))
        return false;
    pgs_doorbell_begin_vigil();
    return true;
}

PGS_INLINE bool pgs_mpi_before_transfer(size_t count, MPI_Datatype datatype)
{
    const size_t size = pgs_predefined((uintptr_t)datatype)->size;
    pgs_mpi_bytes_in_transfer +=
        PGS_BYTES_FOR_A_CALL + (size ? count * size : PGS_BYTES_FOR_A_DERIVED_TYPE);
    return pgs_mpi_vigil_if_due();
}

PGS_INLINE bool pgs_mpi_before_waiting(void)
{
    const bool began = pgs_mpi_vigil_if_due();
    pgs_mpi_bytes_in_transfer /= 2;
    return began;
}

#endif
