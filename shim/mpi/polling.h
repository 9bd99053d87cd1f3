/* Waiting for the host by polling, where it has no hook to make its blocking call polite or explain
 * it. A call is replaced by the tests that the standard defines it by, so that every request
 * completes and every error is raised as it would have been. */
#ifndef PGS_SHIM_MPI_POLLING_H
#define PGS_SHIM_MPI_POLLING_H

#include "shim/mpi/call.h"

bool pgs_mpi_should_poll(const struct pgs_mpi_call *call);

/* Takes the place of the entry's `forward`, inside the call's watch. */
int pgs_mpi_wait_by_polling(const struct pgs_mpi_call *call);

#endif
