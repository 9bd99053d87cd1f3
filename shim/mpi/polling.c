#include "shim/mpi/polling.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/wait.h"
#include "core/host/job.h"
#include "shim/mpi/watch.h"

bool pgs_mpi_should_poll(const struct pgs_mpi_call *call)
{
    enum pgs_mpi_family family = call->entry->family;
    if (pgs_hook_kind() || (pgs_job.timeout == PGS_FOREVER && !pgs_job.crowded))
        return false;
    if (family == PGS_MPI_RECV)
        return call->recvcount <= INT_MAX && call->source != MPI_PROC_NULL;
    if (family == PGS_MPI_WAIT && call->entry->shape == PGS_ALL)
        return call->incount > 0 && call->requests &&
               (call->statuses || call->statuses == MPI_STATUSES_IGNORE);
    return family == PGS_MPI_PROBE || family == PGS_MPI_WAIT;
}

struct polling {
    const struct pgs_mpi_call *call;
    MPI_Request *request;
    int code;
    /* For an MPI_Waitall. */
    MPI_Request *left; /* its handles, but null for those that have ended */
    int *indices;
    MPI_Status *found; /* what one test finds, or MPI_STATUSES_IGNORE */
};

static const MPI_Status untouched = {.MPI_TAG = INT_MIN, .MPI_ERROR = MPI_SUCCESS};

/* A send's status keeps the source and tag that it had, as in the host's own call. */
static void hand_over(MPI_Status *found, MPI_Status *status)
{
    if (found->MPI_TAG == untouched.MPI_TAG) {
        found->MPI_SOURCE = status->MPI_SOURCE;
        found->MPI_TAG = status->MPI_TAG;
    }
    *status = *found;
    *found = untouched;
}

/* Not MPI_Testall, which on MPICH and its kin may fail for requests that MPI_Waitall completes:
 * those of files, persistent collectives and partitioned messages. A request that has ended is not
 * tested again, since they report some persistent ones each time. */
static int test_all(const struct polling *polling, int *done)
{
    const struct pgs_mpi_call *call = polling->call;
    int code = MPI_SUCCESS, count = 1;
    while (code == MPI_SUCCESS && count > 0) {
        count = 0;
        code =
            NEXT(Testsome)(call->incount, polling->left, &count, polling->indices, polling->found);
        for (int i = 0; i < count; i++) {
            const int index = polling->indices[i];
            call->requests[index] = polling->left[index];
            polling->left[index] = MPI_REQUEST_NULL;
            if (polling->found != MPI_STATUSES_IGNORE)
                hand_over(&polling->found[i], &call->statuses[index]);
        }
    }
    *done = count == MPI_UNDEFINED;
    return code;
}

static int test(const struct polling *polling, int *done)
{
    const struct pgs_mpi_call *call = polling->call;
    if (call->entry->family == PGS_MPI_PROBE)
        return call->message
                   ? NEXT(Improbe)(call->source, call->recvtag, call->comm, done, call->message,
                                   call->status)
                   : NEXT(Iprobe)(call->source, call->recvtag, call->comm, done, call->status);
    switch (call->entry->shape) {
    case PGS_ALL:
        return test_all(polling, done);
    case PGS_ANY:
        return NEXT(Testany)(call->incount, call->requests, call->which, done, call->status);
    case PGS_SOME: {
        int code = NEXT(Testsome)(call->incount, call->requests, call->outcount, call->indices,
                                  call->statuses);
        *done = code == MPI_SUCCESS && *call->outcount != 0;
        return code;
    }
    default:
        return NEXT(Test)(polling->request, done, call->status);
    }
}

static enum pgs_step poll(void *context)
{
    struct polling *polling = context;
    int done = 0;
    polling->code = test(polling, &done);
    return done || polling->code != MPI_SUCCESS ? PGS_STEP_DONE : PGS_STEP_IDLE;
}

static int wait_for(struct polling polling)
{
    if (!pgs_wait(poll, &polling, pgs_job.timeout)) {
        pgs_mpi_watch_timed_out((struct pgs_mpi_watch *)pgs_blocked_now);
        pgs_wait(poll, &polling, PGS_FOREVER);
    }
    return polling.code;
}

/* No test reports a null or inactive request, and after an error the rest stay pending. */
static int wait_for_all(const struct pgs_mpi_call *call)
{
    const int statuses = call->statuses == MPI_STATUSES_IGNORE ? 0 : call->incount;
    MPI_Request *left =
        malloc(call->incount * (sizeof(MPI_Request) + sizeof(int)) + statuses * sizeof(MPI_Status));
    if (!left)
        return NEXT(Waitall)(call->incount, call->requests, call->statuses);
    MPI_Status *found = (MPI_Status *)(left + call->incount);
    memcpy((void *)left, (void *)call->requests, call->incount * sizeof(MPI_Request));
    for (int i = 0; i < statuses; i++) {
        found[i] = untouched;
        call->statuses[i].MPI_ERROR = MPI_ERR_PENDING;
    }
    const int code = wait_for((struct polling){.call = call,
                                               .left = left,
                                               .indices = (int *)(found + statuses),
                                               .found = statuses ? found : MPI_STATUSES_IGNORE});
    free((void *)left);
    for (int i = 0; i < statuses; i++)
        if (call->statuses[i].MPI_ERROR == MPI_ERR_PENDING &&
            (code == MPI_SUCCESS || call->requests[i] == MPI_REQUEST_NULL)) {
            PMPI(Wait)(&(MPI_Request){MPI_REQUEST_NULL}, &call->statuses[i]);
            call->statuses[i].MPI_ERROR = MPI_SUCCESS;
        }
    return code;
}

int pgs_mpi_wait_by_polling(const struct pgs_mpi_call *call)
{
    if (call->entry->shape == PGS_ALL)
        return wait_for_all(call);
    if (call->entry->family != PGS_MPI_RECV)
        return wait_for((struct polling){.call = call, .request = call->request});
    /* Persistent, so that its errors reach the communicator's handler on every host. */
    MPI_Request request;
    int code = NEXT(Recv_init)(call->recvbuf, (int)call->recvcount, call->recvtype, call->source,
                               call->recvtag, call->comm, &request);
    if (code != MPI_SUCCESS)
        return code;
    if ((code = NEXT(Start)(&request)) == MPI_SUCCESS)
        code = wait_for((struct polling){.call = call, .request = &request});
    if (request != MPI_REQUEST_NULL)
        NEXT(Request_free)(&request);
    return code;
}
