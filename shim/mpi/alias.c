#include "shim/mpi/alias.h"

#include <pthread.h>

#include "core/host/job.h"

/* This runs the host's checks as the program's would, but with one element of scratch memory
 * and on a communicator of one, so nothing of the program's is touched. */
static int rehearse(const struct pgs_mpi_call *call, MPI_Comm alone)
{
    static const int64_t zero = 0;
    static const int narrow_one = 1;
    static const int64_t wide_one = 1;
    const void *one = call->entry->large ? (const void *)&wide_one : &narrow_one;
    int scratch = 0;
    MPI_Datatype type = MPI_INT;
    MPI_Request request = MPI_REQUEST_NULL;
    struct pgs_mpi_call trial = {
        .entry = call->entry,
        .sendbuf = &scratch,
        .recvbuf = &scratch,
        .count = 1,
        .sendcount = 1,
        .recvcount = 1,
        .sendcounts = one,
        .recvcounts = one,
        .sdispls = &zero,
        .rdispls = &zero,
        .datatype = MPI_INT,
        .sendtype = MPI_INT,
        .recvtype = MPI_INT,
        .sendtypes = &type,
        .recvtypes = &type,
        .op = MPI_SUM,
        .comm = alone,
        .info = MPI_INFO_NULL,
        .request = &request,
    };
    const int code = pgs_mpi_forward(&trial);
    PMPI(Wait)(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL)
        PMPI(Request_free)(&request);
    return code;
}

static bool is_refused(const struct pgs_mpi_call *call)
{
    MPI_Group me;
    MPI_Comm alone;
    int error_class = MPI_SUCCESS;
    PMPI(Group_incl)(pgs_job.group, 1, &pgs_job.rank, &me);
    if (PMPI(Comm_create_group)(pgs_job.comm, me, PGS_TAG_ALONE, &alone) == MPI_SUCCESS) {
        PMPI(Comm_set_errhandler)(alone, MPI_ERRORS_RETURN);
        PMPI(Error_class)(rehearse(call, alone), &error_class);
        PMPI(Comm_free)(&alone);
    }
    PMPI(Group_free)(&me);
    return error_class == MPI_ERR_BUFFER;
}

bool pgs_mpi_host_refuses_alias(const struct pgs_mpi_call *call, const struct pgs_op *op, int rank)
{
    /* The hosts that check at all check just this case. */
    bool reduces = pgs_coll_reduces(op->coll);
    if (call->sendtype != call->recvtype || call->sendtypes != call->recvtypes ||
        (op->send.type.layout && !(reduces && op->send.base)) ||
        (reduces ? op->bytes : pgs_block_bytes(&op->send, pgs_block_of(&op->send, rank))) == 0 ||
        (!reduces && pgs_block_bytes(&op->recv, pgs_block_of(&op->recv, rank)) == 0) ||
        (pgs_coll_is_ragged_alltoall(op->coll) &&
         (call->sendcounts != call->recvcounts || call->sendbuf != call->recvbuf)))
        return false;

    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct verdict {
        bool known, refused;
    } verdicts[PGS_MPI_COLLECTIVE_INIT + 1][PGS_COLLS];
    struct verdict *verdict = &verdicts[call->entry->family][op->coll];
    pthread_mutex_lock(&lock);
    if (!verdict->known)
        *verdict = (struct verdict){true, is_refused(call)};
    bool refused = verdict->refused;
    pthread_mutex_unlock(&lock);
    return refused;
}
