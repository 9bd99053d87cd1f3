#include "shim/mpi/handles.h"

#include <stdlib.h>

#include "shim/loader/interpose.h"
#include "shim/mpi/typed_blocks.h"

_Thread_local bool pgs_mpi_staged_a_message;

void pgs_mpi_make_persistent(struct pgs_mpi_request *request)
{
    struct pgs_request *own = &request->request;
    request->persistent = true;
    pgs_layout_retain(own->op.send.type.layout);
    pgs_layout_retain(own->op.recv.type.layout);
    own->task.error.code = PGS_OK;
    atomic_store_explicit(&own->state, PGS_REQUEST_DONE, memory_order_relaxed);
}

void pgs_mpi_release(struct pgs_mpi_request *request)
{
    const struct pgs_op *op = &request->request.op;
    if (PGS_UNLIKELY(request->partner))
        pgs_request_release(&request->partner->request);
    if (PGS_UNLIKELY(request->persistent)) {
        pgs_layout_release(op->send.type.layout);
        pgs_layout_release(op->recv.type.layout);
    }
    if (PGS_UNLIKELY(op->coll == PGS_ALLTOALLW))
        pgs_mpi_release_typed(&op->send, &op->recv, NULL);
    free(request->arrays);
    pgs_request_release(&request->request);
}

/* The conversions to integers and back, where the host's own would choke on pgshim's handles. */
#define CONVERSIONS(Kind, to_integer, from_integer)                                       \
    PGS_INTERPOSE(MPI_##Kind##_##to_integer)(MPI_##Kind handle)                           \
    {                                                                                     \
        return pgs_mpi_is_own((uintptr_t)handle) ? (int)(uintptr_t)handle                 \
                                                 : NEXT(Kind##_##to_integer)(handle);     \
    }                                                                                     \
    PGS_INTERPOSE_RETURNING(MPI_##Kind, MPI_##Kind##_##from_integer)(int integer)         \
    {                                                                                     \
        return pgs_mpi_is_own((uintptr_t)integer) ? (MPI_##Kind)(uintptr_t)integer        \
                                                  : NEXT(Kind##_##from_integer)(integer); \
    }

#if defined(MPI_ABI_VERSION)
CONVERSIONS(Request, toint, fromint)
CONVERSIONS(Message, toint, fromint)
#elif defined(OPEN_MPI)
CONVERSIONS(Request, c2f, f2c)
CONVERSIONS(Message, c2f, f2c)
#endif
