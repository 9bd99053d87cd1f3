/* The usual waits and tests, whose requests are all pgshim's and ordinary. completion.c has the
 * rest. */
#include "shim/mpi/await.h"
#include "shim/mpi/messages.h"
#include "shim/mpi/statuses.h"

#define FEW 32 /* requests in a wait that may be quick */

/* The request if it is active and simple, or else NULL. */
PGS_INLINE struct pgs_mpi_request *ordinary(MPI_Request handle)
{
    struct pgs_mpi_request *request = pgs_mpi_request_of((uintptr_t)handle);
    return request && request->active && pgs_mpi_is_simple(request) ? request : NULL;
}

static __attribute__((noinline)) void give_status(const struct pgs_mpi_completion *call, int place,
                                                  const struct pgs_mpi_request *request)
{
    if (call->entry->shape == PGS_ALL)
        call->statuses[place].MPI_ERROR = MPI_SUCCESS;
    pgs_mpi_set_status(&call->statuses[place], request, false);
}

/* Changes nothing unless all succeed within a moment. */
PGS_INLINE bool wait_briefly_for_all(const struct pgs_mpi_completion *call, int count)
{
    struct pgs_mpi_request *found[FEW];
    MPI_Request *handles = call->requests;
    MPI_Status *statuses = call->statuses;
    for (int i = 0; i < count; i++) {
        struct pgs_mpi_request *request = found[i] = ordinary(handles[i]);
        if (request ? (pgs_mpi_is_pending(request) && !pgs_mpi_hope_for(request)) ||
                          request->request.task.error.code
                    : handles[i] != PGS_MPI_SENT)
            return false;
    }
    pgs_lock();
    for (int i = 0; i < count; i++) {
        struct pgs_mpi_request *request = found[i];
        if (PGS_UNLIKELY(statuses != MPI_STATUSES_IGNORE))
            give_status(call, i, request);
        if (request)
            request->active = false;
        if (request && request->persistent)
            continue;
        if (request)
            pgs_request_put_back(&request->request);
        handles[i] = MPI_REQUEST_NULL;
    }
    pgs_unlock();
    pgs_mpi_note_completion();
    return true;
}

int pgs_mpi_wait(const struct pgs_mpi_completion *call)
{
    const int shape = call->entry->shape;
    const bool done = shape == PGS_ONE ? wait_briefly_for_all(call, 1)
                                       : shape == PGS_ALL && call->count <= FEW &&
                                             wait_briefly_for_all(call, call->count);
    return done ? MPI_SUCCESS : pgs_mpi_complete(call);
}

bool pgs_mpi_all_pending(const MPI_Request *requests, int count)
{
    if (count > FEW) /* a second pass would cost more than this saves */
        return false;
    for (int i = 0; i < count; i++)
        if (requests[i] != MPI_REQUEST_NULL &&
            !pgs_mpi_is_pending(pgs_mpi_request_of((uintptr_t)requests[i])))
            return false;
    if (pgs_messages_poll())
        return false;
    pgs_mpi_note_miss();
    return true;
}
