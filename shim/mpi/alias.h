/* A collective whose input and output are the same memory, without MPI_IN_PLACE. The standard
 * forbids it, some hosts refuse it, and on the others programs rely on it. */
#ifndef PGS_SHIM_MPI_ALIAS_H
#define PGS_SHIM_MPI_ALIAS_H

#include "shim/mpi/call.h"

/* Whether the host would refuse this call. It involves no other rank. */
bool pgs_mpi_host_refuses_alias(const struct pgs_mpi_call *call, const struct pgs_op *op, int rank);

#endif
