#include "core/host/pending.h"

#include "core/host/job.h"

static int query_nothing(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

MPI_Request pgs_pending_begin(void)
{
    MPI_Request request;
    if (PMPI(Grequest_start)(query_nothing, free_nothing, cancel_nothing, NULL, &request) !=
        MPI_SUCCESS)
        pgs_job_abort("rank %d has no memory for a request", pgs_job.rank);
    return request;
}

void pgs_pending_end(MPI_Request *request)
{
    PMPI(Grequest_complete)(*request);
    PMPI(Wait)(request, MPI_STATUS_IGNORE);
}
