#include "shim/mpi/polling.h"

#include <limits.h>

#include "core/engine/wait.h"
#include "core/host/job.h"
#include "core/host/quirks.h"
#include "shim/mpi/watch.h"

bool pgs_mpi_should_poll(const struct pgs_mpi_call *call)
{
    static atomic_bool testall_may_fail;
    enum pgs_mpi_family family = call->entry->family;
    if (pgs_hook_kind() || (pgs_job.timeout == PGS_FOREVER && !pgs_job.crowded))
        return false;
    if (family == PGS_MPI_COLLECTIVE_INIT || family == PGS_MPI_PARTITIONED)
        testall_may_fail = pgs_host_has(PGS_QUIRK_TESTALL_FAILS_PERSISTENT);
    if (family == PGS_MPI_RECV)
        return call->recvcount <= INT_MAX && call->source != MPI_PROC_NULL;
    return family == PGS_MPI_PROBE ||
           (family == PGS_MPI_WAIT && !(call->entry->shape == PGS_ALL && testall_may_fail));
}

struct polling {
    const struct pgs_mpi_call *call;
    MPI_Request *request;
    int code;
};

/* A host's MPI_Waitall sets each MPI_ERROR even if it succeeds, and its MPI_Testall may not. */
static int test_all(const struct pgs_mpi_call *call, int *done)
{
    int code = NEXT(Testall)(call->incount, call->requests, done, call->statuses);
    if (code == MPI_SUCCESS && *done && call->statuses != MPI_STATUSES_IGNORE)
        for (int i = 0; i < call->incount; i++)
            call->statuses[i].MPI_ERROR = MPI_SUCCESS;
    return code;
}

static int test(const struct pgs_mpi_call *call, MPI_Request *request, int *done)
{
    if (call->entry->family == PGS_MPI_PROBE)
        return call->message
                   ? NEXT(Improbe)(call->source, call->recvtag, call->comm, done, call->message,
                                   call->status)
                   : NEXT(Iprobe)(call->source, call->recvtag, call->comm, done, call->status);
    switch (call->entry->shape) {
    case PGS_ALL:
        return test_all(call, done);
    case PGS_ANY:
        return NEXT(Testany)(call->incount, call->requests, call->which, done, call->status);
    case PGS_SOME: {
        int code = NEXT(Testsome)(call->incount, call->requests, call->outcount, call->indices,
                                  call->statuses);
        *done = code == MPI_SUCCESS && *call->outcount != 0;
        return code;
    }
    default:
        return NEXT(Test)(request, done, call->status);
    }
}

static enum pgs_step poll(void *context)
{
    struct polling *polling = context;
    int done = 0;
    polling->code = test(polling->call, polling->request, &done);
    return done || polling->code != MPI_SUCCESS ? PGS_STEP_DONE : PGS_STEP_IDLE;
}

static int wait_for(const struct pgs_mpi_call *call, MPI_Request *request)
{
    struct polling polling = {call, request, MPI_SUCCESS};
    if (!pgs_wait(poll, &polling, pgs_job.timeout)) {
        pgs_mpi_watch_timed_out((struct pgs_mpi_watch *)pgs_blocked_now);
        pgs_wait(poll, &polling, PGS_FOREVER);
    }
    return polling.code;
}

int pgs_mpi_wait_by_polling(const struct pgs_mpi_call *call)
{
    if (call->entry->family != PGS_MPI_RECV)
        return wait_for(call, call->request);
    /* Persistent, so that its errors reach the communicator's handler on every host. */
    MPI_Request request;
    int code = NEXT(Recv_init)(call->recvbuf, (int)call->recvcount, call->recvtype, call->source,
                               call->recvtag, call->comm, &request);
    if (code != MPI_SUCCESS)
        return code;
    if ((code = NEXT(Start)(&request)) == MPI_SUCCESS)
        code = wait_for(call, &request);
    if (request != MPI_REQUEST_NULL)
        NEXT(Request_free)(&request);
    return code;
}
