/* A blocking collective on its way from the entry point through the router. */
#ifndef PGS_SHIM_MPI_COLLECTIVE_H
#define PGS_SHIM_MPI_COLLECTIVE_H

#include "shim/mpi/call.h"

/* Takes any call of a routed collective. */
int pgs_mpi_collective(struct pgs_mpi_call *call);

/* Runs a routed task to its end, and returns the MPI error code. */
int pgs_mpi_run(struct pgs_task *task, const char *name);

/* With a timeout in force, has the ranks meet in shared memory before the host runs a collective,
 * because the host cannot tell who is missing. */
int pgs_mpi_muster(const struct pgs_mpi_call *call);

#endif
