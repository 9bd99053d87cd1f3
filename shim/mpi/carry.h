/* Hands a call to the function of messages.h that serves its family. This is inlined into each
 * entry point, where the family is known and `call` never reaches memory. */
#ifndef PGS_SHIM_MPI_CARRY_H
#define PGS_SHIM_MPI_CARRY_H

#include "shim/mpi/messages.h"
#include "shim/mpi/scheduled.h"

PGS_INLINE bool pgs_mpi_is_about_messages(enum pgs_mpi_family family)
{
    return family >= PGS_MPI_SEND && family <= PGS_MPI_START;
}

/* Whether pgs_mpi_carry has anything to do with such a call. */
PGS_INLINE bool pgs_mpi_may_carry(const struct pgs_mpi_entry *entry)
{
    return pgs_mpi_is_about_messages(entry->family) || pgs_mpi_may_schedule(entry);
}

/* A null pointer where a call must put a result is for the host to refuse. */
PGS_INLINE bool pgs_mpi_lacks_result(const struct pgs_mpi_call *call)
{
    switch (call->entry->family) {
    case PGS_MPI_SEND:
        return false;
    case PGS_MPI_RECV:
    case PGS_MPI_MRECV:
    case PGS_MPI_SENDRECV:
    case PGS_MPI_PROBE:
        return !call->status && MPI_STATUS_IGNORE;
    case PGS_MPI_IPROBE:
        return !call->flag || (!call->status && MPI_STATUS_IGNORE);
    default:
        return call->entry->family < PGS_MPI_WAIT && !call->request;
    }
}

PGS_INLINE int pgs_mpi_carry_exchange(const struct pgs_mpi_call *call)
{
    const struct pgs_mpi_half received = {call->recvbuf, call->recvcount, call->recvtype,
                                          call->source, call->recvtag};
    const struct pgs_mpi_half sent =
        call->entry->shape == PGS_REPLACE
            ? (struct pgs_mpi_half){call->recvbuf, call->recvcount, call->recvtype, call->dest,
                                    call->sendtag}
            : (struct pgs_mpi_half){call->sendbuf, call->sendcount, call->sendtype, call->dest,
                                    call->sendtag};
    return pgs_mpi_exchange(&sent, &received, call->comm, call->request, call->status, call->entry);
}

PGS_INLINE bool pgs_mpi_completion_lacks_result(const struct pgs_mpi_completion *call)
{
    const int shape = call->entry->shape;
    return (!call->statuses && MPI_STATUS_IGNORE) || (shape == PGS_ANY && !call->which) ||
           (shape == PGS_SOME ? !call->outcount || !call->indices
                              : call->entry->family != PGS_MPI_WAIT && !call->flag);
}

PGS_INLINE int pgs_mpi_carry_completion(const struct pgs_mpi_call *call)
{
    const int shape = call->entry->shape;
    MPI_Request handle = call->handle;
    MPI_Request *requests = shape == PGS_ONE ? call->request : call->requests;
    if (call->entry->family == PGS_MPI_GET_STATUS) /* which writes none of them */
        requests = shape == PGS_ONE ? &handle : (MPI_Request *)call->handles;
    const int count = shape == PGS_ONE ? 1 : call->incount;
    if (!pgs_mpi_has_own(requests, count))
        return PGS_MPI_DECLINED;
    const struct pgs_mpi_completion completion = {
        call->entry,   count,
        requests,      call->flag,
        call->which,   call->outcount,
        call->indices, shape == PGS_ONE || shape == PGS_ANY ? call->status : call->statuses};
    if (pgs_mpi_completion_lacks_result(&completion))
        return PGS_MPI_DECLINED;
    if (call->entry->family == PGS_MPI_WAIT)
        return pgs_mpi_wait(&completion);
    if (shape == PGS_SOME || !pgs_mpi_all_pending(requests, count))
        return pgs_mpi_complete(&completion);
    *call->flag = false;
    if (shape == PGS_ANY)
        *call->which = MPI_UNDEFINED;
    return MPI_SUCCESS;
}

PGS_INLINE int pgs_mpi_carry(const struct pgs_mpi_call *call)
{
    const struct pgs_mpi_entry *entry = call->entry;
    if (pgs_mpi_may_schedule(entry))
        return pgs_mpi_schedule(call);
    if (!pgs_mpi_is_about_messages(entry->family) || pgs_mpi_lacks_result(call))
        return PGS_MPI_DECLINED;
    switch (entry->family) {
    case PGS_MPI_SEND:
    case PGS_MPI_ISEND:
    case PGS_MPI_SEND_INIT:
        return pgs_mpi_send(call->sendbuf, call->sendcount, call->sendtype, call->dest,
                            call->sendtag, call->comm, call->request, entry);
    case PGS_MPI_RECV:
    case PGS_MPI_IRECV:
    case PGS_MPI_RECV_INIT:
        return pgs_mpi_receive(call->recvbuf, call->recvcount, call->recvtype, call->source,
                               call->recvtag, call->comm, call->request, call->status, entry);
    case PGS_MPI_MRECV:
    case PGS_MPI_IMRECV:
        return pgs_mpi_receive_matched(call->recvbuf, call->recvcount, call->recvtype,
                                       call->message, call->request, call->status, entry);
    case PGS_MPI_SENDRECV:
    case PGS_MPI_ISENDRECV:
        return pgs_mpi_carry_exchange(call);
    case PGS_MPI_PROBE:
    case PGS_MPI_IPROBE:
        return pgs_mpi_probe(call->source, call->recvtag, call->comm, call->flag, call->message,
                             call->status, entry);
    case PGS_MPI_REQUEST_FREE:
        return pgs_mpi_free(call->request, entry);
    case PGS_MPI_CANCEL:
        return pgs_mpi_cancel(call->request, entry);
    case PGS_MPI_START:
        return entry->shape == PGS_ONE ? pgs_mpi_start(1, call->request, entry)
                                       : pgs_mpi_start(call->incount, call->requests, entry);
    default:
        return pgs_mpi_carry_completion(call);
    }
}

#endif
