/* A reduction as the datatype and op of a host's call. */
#ifndef PGS_ALGOS_HOST_OPS_H
#define PGS_ALGOS_HOST_OPS_H

#include "core/host/host.h"
#include "core/types/reduction.h"

/* Local, while MPI runs. */
bool pgs_host_ops_create(struct pgs_error *error);
void pgs_host_ops_free(void);

/* For any type but the half ones. An average maps to a sum. */
MPI_Datatype pgs_host_datatype(enum pgs_elem elem);
MPI_Op pgs_host_op(struct pgs_reduction reduction);

#endif
