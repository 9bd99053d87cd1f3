/* Hands a descriptor to the host as nonblocking collectives. Which ones depends only on what is
 * equal on all ranks. */
#ifndef PGS_ALGOS_HOST_POST_H
#define PGS_ALGOS_HOST_POST_H

#include "core/engine/team.h"
#include "core/types/op.h"

struct pgs_posting {
    int posted, finished;
    MPI_Request *requests; /* room for pgs_posting_requests() */
    MPI_Datatype *types;   /* with the other arrays of an MPI_Ialltoallw, or NULL */
    int type_count;
};

size_t pgs_posting_requests(const struct pgs_op *op);

/* For two or more ranks; not for reduce_scatter, half types, or an in-place alltoall, reduce or
 * scan. An average is left as a sum. After a failure the requests posted so far are still pending.
 */
bool pgs_posting_start(struct pgs_posting *posting, const struct pgs_op *op,
                       const struct pgs_team *team, struct pgs_error *error);

/* Once no request is pending. */
void pgs_posting_free(struct pgs_posting *posting);

#endif
