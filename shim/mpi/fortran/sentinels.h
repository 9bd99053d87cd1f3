/* Fortran's MPI_IN_PLACE and its kin are variables that count only for their address. */
#ifndef PGS_SHIM_MPI_FORTRAN_SENTINELS_H
#define PGS_SHIM_MPI_FORTRAN_SENTINELS_H

#include "core/base.h"

enum pgs_sentinel {
    PGS_SENTINEL_IN_PLACE,
    PGS_SENTINEL_BOTTOM,
    PGS_SENTINEL_STATUS_IGNORE,
    PGS_SENTINEL_STATUSES_IGNORE,
    PGS_SENTINELS
};

bool pgs_is_sentinel(const void *address, enum pgs_sentinel sentinel);

#endif
