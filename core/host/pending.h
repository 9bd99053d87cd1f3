/* A request of the host that stays pending until it is ended here. */
#ifndef PGS_CORE_HOST_PENDING_H
#define PGS_CORE_HOST_PENDING_H

#include "core/host/host.h"

/* Ends the job if the host has no memory for it. */
MPI_Request pgs_pending_begin(void);
void pgs_pending_end(MPI_Request *request);

#endif
