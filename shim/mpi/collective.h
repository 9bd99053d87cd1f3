/* A described collective on its way into the engine, and its status on the way back. */
#ifndef PGS_SHIM_MPI_COLLECTIVE_H
#define PGS_SHIM_MPI_COLLECTIVE_H

#include "core/engine/request.h"
#include "shim/mpi/call.h"

/* These return MPI error codes. `uneven` tells that this rank's own blocks differ in size. */
int pgs_mpi_route_and_run(struct pgs_mpi_call *call, struct pgs_request *request, bool uneven);

/* For a request that has its algorithm. */
int pgs_mpi_run(struct pgs_request *request, const char *name);

/* With a timeout in force, tells the node's other ranks of a collective that is passed on, because
 * the host cannot tell who is missing. */
int pgs_mpi_announce(const struct pgs_mpi_call *call);

#endif
