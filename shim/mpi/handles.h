/* pgshim's own requests and matched messages, and the handles that stand for them. */
#ifndef PGS_SHIM_MPI_HANDLES_H
#define PGS_SHIM_MPI_HANDLES_H

#include "core/engine/queue.h"
#include "core/engine/request_pool.h"

enum pgs_mpi_mode {
    PGS_MPI_STANDARD, /* and ready */
    PGS_MPI_SYNCHRONOUS,
    PGS_MPI_BUFFERED
};

/* Parked or done, and never listed. */
struct pgs_mpi_request {
    struct pgs_request request;
    struct pgs_mpi_request *partner; /* the send of an MPI_Isendrecv, or NULL */
    struct pgs_arrival *arrival;     /* of a matched message, or NULL */
    int64_t *arrays;                 /* a collective's counts and displacements, or NULL */
    enum pgs_mpi_mode mode;
    bool persistent, active;
};

_Static_assert(sizeof(struct pgs_mpi_request) <= sizeof(struct pgs_pooled), "it must fit");

/* NULL for lack of memory. It keeps the team, even once its communicator is freed. */
PGS_INLINE struct pgs_mpi_request *pgs_mpi_request_take(struct pgs_team *team)
{
    struct pgs_mpi_request *taken =
        (struct pgs_mpi_request *)pgs_request_take(&team->messages.handles);
    if (PGS_UNLIKELY(!taken))
        return NULL;
    taken->partner = NULL;
    taken->arrival = NULL;
    taken->arrays = NULL;
    taken->mode = PGS_MPI_STANDARD;
    taken->persistent = taken->active = false;
    taken->request.task.team = team;
    return taken;
}

/* For one that has been described: it then holds its layouts, and is inactive. */
void pgs_mpi_make_persistent(struct pgs_mpi_request *request);

/* Whether it holds nothing but its place in the pool. */
PGS_INLINE bool pgs_mpi_is_simple(const struct pgs_mpi_request *request)
{
    return !request->partner && !request->arrays;
}

/* Frees a request. A message may be pending. */
void pgs_mpi_release(struct pgs_mpi_request *request);

/* Set when a call of this thread has staged a buffer of such a request, for the report. */
extern _Thread_local bool pgs_mpi_staged_a_message;

/* A handle is this plus twice the request's number, in Fortran too. MPICH takes such an integer for
 * invalid, and where handles are pointers, none is odd. The number 0 stands for all sends that were
 * complete at once. */
#define PGS_HANDLE_BASE 0x10000001U
#define PGS_HANDLE_NUMBERS 0x0ffffffeU
#define PGS_MPI_SENT ((MPI_Request)(uintptr_t)PGS_HANDLE_BASE)

PGS_INLINE bool pgs_mpi_is_own(uintptr_t handle)
{
    return (handle & ~(uintptr_t)PGS_HANDLE_NUMBERS) == PGS_HANDLE_BASE;
}

/* `requests` may be NULL. */
PGS_INLINE bool pgs_mpi_has_own(const MPI_Request *requests, int count)
{
    for (int i = 0; requests && i < count; i++)
        if (pgs_mpi_is_own((uintptr_t)requests[i]))
            return true;
    return false;
}

PGS_INLINE uintptr_t pgs_mpi_handle_of(const struct pgs_mpi_request *request)
{
    return PGS_HANDLE_BASE + 2 * request->request.number;
}

/* NULL for the host's handles, for PGS_MPI_SENT, and for one that has been freed. */
PGS_INLINE struct pgs_mpi_request *pgs_mpi_request_of(uintptr_t handle)
{
    return pgs_mpi_is_own(handle) ? (struct pgs_mpi_request *)pgs_request_numbered(
                                        (uint32_t)(handle & PGS_HANDLE_NUMBERS) / 2)
                                  : NULL;
}

PGS_INLINE bool pgs_mpi_is_pending(const struct pgs_mpi_request *request)
{
    return request &&
           atomic_load_explicit(&request->request.state, memory_order_acquire) != PGS_REQUEST_DONE;
}

#endif
