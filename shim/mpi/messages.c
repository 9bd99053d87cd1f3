/* Sends and receives: each call checks its arguments, describes a request and parks it. */
#include "shim/mpi/messages.h"

#include "gpu/pipe.h"
#include "shim/mpi/await.h"
#include "shim/mpi/buffered.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/scheduled.h"
#include "shim/teams/comms.h"

static const struct pgs_envelope from_nobody = {MPI_PROC_NULL, MPI_ANY_TAG, 0};

/* Whether it is an array of a predefined type, and so needs no more checks. */
PGS_INLINE bool describe_plain_buffer(const void *base, int64_t count, MPI_Datatype type,
                                      struct pgs_buffer *buffer)
{
    const size_t size = pgs_predefined((uintptr_t)type)->size;
    *buffer = pgs_single_block((char *)base, (size_t)count,
                               &(struct pgs_type){size, (ptrdiff_t)size, NULL});
    return PGS_LIKELY(size > 0 && count >= 0 && base && base != MPI_IN_PLACE);
}

PGS_INLINE int describe_buffer(const void *base, int64_t count, MPI_Datatype type,
                               struct pgs_buffer *buffer, MPI_Comm comm, pgs_entry entry)
{
    struct pgs_error error;
    error.code = PGS_OK;
    if (pgs_mpi_describe_side((struct pgs_mpi_side){base, count, .datatype = type}, 1, false,
                              buffer, &error))
        return MPI_SUCCESS;
    return error.code ? pgs_mpi_raise(entry->name, comm, &error) : PGS_MPI_DECLINED;
}

/* NULL for lack of memory. */
PGS_INLINE struct pgs_mpi_request *make(struct pgs_team *team, enum pgs_request_kind kind,
                                        const struct pgs_buffer *buffer, int peer, int tag)
{
    struct pgs_mpi_request *made = pgs_mpi_request_take(team);
    if (PGS_LIKELY(made))
        pgs_request_describe_message(&made->request, kind, buffer, peer, tag);
    return made;
}

PGS_INLINE void skip(struct pgs_request *request)
{
    request->task.envelope = from_nobody;
    request->task.error.code = PGS_OK;
    atomic_store_explicit(&request->state, PGS_REQUEST_DONE, memory_order_relaxed);
}

PGS_INLINE void park(struct pgs_mpi_request *own, bool on_copies)
{
    struct pgs_request *request = &own->request;
    struct pgs_task *task = &request->task;
    if (PGS_UNLIKELY(request->peer == MPI_PROC_NULL)) {
        skip(request);
        return;
    }
    pgs_request_init(request, task->team, request->kind, NULL);
    task->envelope = (struct pgs_envelope){request->peer, PGS_APART(request->tag), 0};
    task->synchronous = own->mode == PGS_MPI_SYNCHRONOUS;
    task->on_copies = on_copies;
    if (pgs_gpu_possible()) {
        pgs_gpu_open_pipe(task);
        pgs_mpi_staged_a_message |= task->staged;
    }
    pgs_request_park(request);
    pgs_message_start(task, own->arrival);
}

PGS_INLINE bool send_at_once(const struct pgs_team *team, const struct pgs_buffer *buffer, int dest,
                             int tag, enum pgs_mpi_mode mode)
{
    return PGS_UNLIKELY(dest == MPI_PROC_NULL) ||
           (mode != PGS_MPI_SYNCHRONOUS && !pgs_gpu_possible() &&
            pgs_send_at_once(team, dest, tag, buffer));
}

static PGS_COLD int fail(struct pgs_mpi_request *request, pgs_entry entry)
{
    struct pgs_mpi_failure failure;
    pgs_mpi_note_failure(&failure, request, entry->family == PGS_MPI_MRECV);
    pgs_mpi_release(request);
    return pgs_mpi_raise_failure(entry->name, &failure);
}

PGS_INLINE int finish(struct pgs_mpi_request *request, MPI_Status *status, pgs_entry entry)
{
    pgs_mpi_wait_for(request);
    pgs_mpi_note_completion();
    pgs_status_set(status, request->request.task.envelope, false);
    if (PGS_UNLIKELY(request->request.task.error.code))
        return fail(request, entry);
    pgs_request_return(&request->request);
    return MPI_SUCCESS;
}

static PGS_COLD int refuse(int error_class, MPI_Comm comm, const char *why, pgs_entry entry)
{
    pgs_say("%s: %s", entry->name, why);
    int code = pgs_mpi_error_code(error_class, why);
    PMPI(Comm_call_errhandler)(comm == MPI_COMM_NULL ? MPI_COMM_WORLD : comm, code);
    return code;
}

int pgs_mpi_refuse_request(pgs_entry entry)
{
    return refuse(MPI_ERR_REQUEST, MPI_COMM_WORLD,
                  pgs_running
                      ? "the request or message has been freed, or is not in a state for this call"
                      : "the request is from before MPI_Finalize, which has ended it",
                  entry);
}

static int send_buffered(struct pgs_team *team, const struct pgs_buffer *buffer, int dest, int tag,
                         pgs_entry entry)
{
    if (!pgs_mpi_make_room_for_copy(pgs_block_bytes(buffer, 0)))
        return refuse(MPI_ERR_BUFFER, team->comm,
                      "the message is longer than any buffer from MPI_Buffer_attach", entry);
    struct pgs_mpi_request *send = make(team, PGS_SEND, buffer, dest, tag);
    if (!send)
        return pgs_mpi_lack_memory(team->comm, entry);
    send->mode = PGS_MPI_BUFFERED;
    park(send, true);
    if (!pgs_mpi_is_pending(send) && send->request.task.error.code)
        return fail(send, entry);
    pgs_mpi_release(send);
    return MPI_SUCCESS;
}

/* A host copies a short message at once, and programs reuse the buffer without waiting. */
PGS_INLINE bool is_short_send(const struct pgs_mpi_request *own)
{
    return own->request.kind == PGS_SEND && own->mode != PGS_MPI_SYNCHRONOUS &&
           pgs_block_bytes(&own->request.op.send, 0) <= PGS_WHOLE_BYTES && !pgs_gpu_possible();
}

/* Gives the program its handle. The request is persistent if its call says so, and else begun. */
PGS_INLINE int hand_out(struct pgs_mpi_request *request, MPI_Request *handle, pgs_entry entry)
{
    if (entry->family == PGS_MPI_SEND_INIT || entry->family == PGS_MPI_RECV_INIT) {
        pgs_mpi_make_persistent(request);
    } else {
        request->active = true;
        park(request, is_short_send(request));
    }
    *handle = (MPI_Request)pgs_mpi_handle_of(request);
    return MPI_SUCCESS;
}

static enum pgs_mpi_mode mode_of(pgs_entry entry)
{
    return entry->shape == PGS_SYNCHRONOUS ? PGS_MPI_SYNCHRONOUS
           : entry->shape == PGS_BUFFERED  ? PGS_MPI_BUFFERED
                                           : PGS_MPI_STANDARD;
}

/* Takes any buffer and any mode. */
static __attribute__((noinline)) int send_generally(const void *base, int64_t count,
                                                    MPI_Datatype type, int dest, int tag,
                                                    struct pgs_team *team, MPI_Request *handle,
                                                    pgs_entry entry)
{
    struct pgs_buffer buffer;
    const enum pgs_mpi_mode mode = mode_of(entry);
    int code = describe_buffer(base, count, type, &buffer, team->comm, entry);
    if (PGS_UNLIKELY(code != MPI_SUCCESS))
        return code;
    if (entry->family != PGS_MPI_SEND_INIT) {
        if (handle)
            *handle = PGS_MPI_SENT;
        if (send_at_once(team, &buffer, dest, tag, mode))
            return MPI_SUCCESS;
        if (mode == PGS_MPI_BUFFERED)
            return send_buffered(team, &buffer, dest, tag, entry);
    }
    struct pgs_mpi_request *send = make(team, PGS_SEND, &buffer, dest, tag);
    if (PGS_UNLIKELY(!send))
        return pgs_mpi_lack_memory(team->comm, entry);
    send->mode = mode;
    if (handle)
        return hand_out(send, handle, entry);
    park(send, false);
    return finish(send, MPI_STATUS_IGNORE, entry);
}

int pgs_mpi_send(const void *base, int64_t count, MPI_Datatype type, int dest, int tag,
                 MPI_Comm comm, MPI_Request *request, pgs_entry entry)
{
    struct pgs_buffer buffer;
    struct pgs_team *team = pgs_comm_carrier(comm);
    if (!team || !pgs_mpi_names_valid_peer(team, PGS_SEND, dest, tag))
        return PGS_MPI_DECLINED;
    if (entry->family == PGS_MPI_SEND_INIT || !describe_plain_buffer(base, count, type, &buffer) ||
        !send_at_once(team, &buffer, dest, tag, mode_of(entry)))
        return send_generally(base, count, type, dest, tag, team, request, entry);
    if (request)
        *request = PGS_MPI_SENT;
    return MPI_SUCCESS;
}

PGS_INLINE int receive(struct pgs_mpi_request *request, MPI_Request *handle, MPI_Status *status,
                       pgs_entry entry)
{
    if (handle)
        return hand_out(request, handle, entry);
    park(request, false);
    return finish(request, status, entry);
}

PGS_INLINE bool receive_at_once(const struct pgs_team *team, const struct pgs_buffer *buffer,
                                int source, int tag, MPI_Status *status)
{
    struct pgs_envelope envelope;
    if (source == MPI_PROC_NULL || pgs_gpu_possible() ||
        !pgs_receive_at_once(team, source, tag, buffer, 0, &envelope))
        return false;
    pgs_status_set(status, envelope, false);
    pgs_mpi_note_completion();
    return true;
}

PGS_INLINE int receive_described(struct pgs_team *team, const struct pgs_buffer *buffer, int source,
                                 int tag, MPI_Request *handle, MPI_Status *status, pgs_entry entry)
{
    if (!handle && receive_at_once(team, buffer, source, tag, status))
        return MPI_SUCCESS;
    struct pgs_mpi_request *made = make(team, PGS_RECEIVE, buffer, source, tag);
    return PGS_LIKELY(made) ? receive(made, handle, status, entry)
                            : pgs_mpi_lack_memory(team->comm, entry);
}

static __attribute__((noinline)) int receive_generally(void *base, int64_t count, MPI_Datatype type,
                                                       int source, int tag, struct pgs_team *team,
                                                       MPI_Request *handle, MPI_Status *status,
                                                       pgs_entry entry)
{
    struct pgs_buffer buffer;
    int code = describe_buffer(base, count, type, &buffer, team->comm, entry);
    return code != MPI_SUCCESS
               ? code
               : receive_described(team, &buffer, source, tag, handle, status, entry);
}

int pgs_mpi_receive(void *base, int64_t count, MPI_Datatype type, int source, int tag,
                    MPI_Comm comm, MPI_Request *request, MPI_Status *status, pgs_entry entry)
{
    struct pgs_buffer buffer;
    struct pgs_team *team = pgs_comm_carrier(comm);
    if (!team || !pgs_mpi_names_valid_peer(team, PGS_RECEIVE, source, tag))
        return PGS_MPI_DECLINED;
    if (!describe_plain_buffer(base, count, type, &buffer))
        return receive_generally(base, count, type, source, tag, team, request, status, entry);
    return receive_described(team, &buffer, source, tag, request, status, entry);
}

struct pgs_mpi_request *pgs_mpi_make_idle_receive(struct pgs_team *team, int source, int tag)
{
    struct pgs_mpi_request *made = make(team, PGS_RECEIVE, &(struct pgs_buffer){0}, source, tag);
    if (made)
        skip(&made->request);
    return made;
}

int pgs_mpi_receive_matched(void *base, int64_t count, MPI_Datatype type, MPI_Message *message,
                            MPI_Request *request, MPI_Status *status, pgs_entry entry)
{
    if (!message || !pgs_mpi_is_own((uintptr_t)*message))
        return PGS_MPI_DECLINED;
    struct pgs_mpi_request *matched = pgs_mpi_request_of((uintptr_t)*message);
    if (!matched || !matched->arrival || matched->active)
        return pgs_mpi_refuse_request(entry);
    struct pgs_request *own = &matched->request;
    struct pgs_buffer buffer;
    int code = describe_buffer(base, count, type, &buffer, MPI_COMM_WORLD, entry);
    if (code == PGS_MPI_DECLINED)
        code = refuse(count < 0 ? MPI_ERR_COUNT
                      : base    ? MPI_ERR_TYPE
                                : MPI_ERR_BUFFER,
                      own->task.team->comm, "the buffer, count or datatype is invalid", entry);
    if (code != MPI_SUCCESS)
        return code;
    pgs_request_describe_message(own, PGS_RECEIVE, &buffer, own->peer, own->tag);
    *message = MPI_MESSAGE_NULL;
    return receive(matched, request, status, entry);
}

/* Where the buffer is replaced, the send works on a copy. Without the memory for that, the receive
 * is not begun, since its peer is likely to lack it too. */
static __attribute__((noinline)) int
exchange_by_requests(const struct pgs_mpi_half *sent, const struct pgs_buffer *out,
                     const struct pgs_mpi_half *received, const struct pgs_buffer *in,
                     struct pgs_team *team, MPI_Request *handle, MPI_Status *status,
                     pgs_entry entry)
{
    struct pgs_mpi_request *send = make(team, PGS_SEND, out, sent->peer, sent->tag);
    struct pgs_mpi_request *made = make(team, PGS_RECEIVE, in, received->peer, received->tag);
    if (!send || !made) {
        if (send || made)
            pgs_mpi_release(send ? send : made);
        return pgs_mpi_lack_memory(team->comm, entry);
    }
    park(send, entry->shape == PGS_REPLACE || (handle && is_short_send(send)));
    if (PGS_UNLIKELY(!pgs_mpi_is_pending(send) &&
                     send->request.task.error.code == PGS_ERR_NO_MEMORY)) {
        pgs_mpi_release(made);
        return fail(send, entry);
    }
    if (handle) {
        made->partner = send;
        return hand_out(made, handle, entry);
    }
    park(made, false);
    pgs_mpi_wait_for(made);
    int code = finish(send, MPI_STATUS_IGNORE, entry);
    int receive_code = finish(made, status, entry);
    return code != MPI_SUCCESS ? code : receive_code;
}

static __attribute__((noinline)) int exchange_generally(const struct pgs_mpi_half *sent,
                                                        const struct pgs_mpi_half *received,
                                                        struct pgs_team *team, MPI_Request *handle,
                                                        MPI_Status *status, pgs_entry entry)
{
    struct pgs_buffer out;
    struct pgs_buffer in;
    int code = describe_buffer(sent->buffer, sent->count, sent->type, &out, team->comm, entry);
    if (PGS_LIKELY(code == MPI_SUCCESS))
        code = describe_buffer(received->buffer, received->count, received->type, &in, team->comm,
                               entry);
    if (PGS_UNLIKELY(code != MPI_SUCCESS))
        return code;
    if (send_at_once(team, &out, sent->peer, sent->tag, PGS_MPI_STANDARD))
        return receive_described(team, &in, received->peer, received->tag, handle, status, entry);
    return exchange_by_requests(sent, &out, received, &in, team, handle, status, entry);
}

int pgs_mpi_exchange(const struct pgs_mpi_half *sent, const struct pgs_mpi_half *received,
                     MPI_Comm comm, MPI_Request *request, MPI_Status *status, pgs_entry entry)
{
    struct pgs_buffer out;
    struct pgs_buffer in;
    struct pgs_team *team = pgs_comm_carrier(comm);
    if (!team || !pgs_mpi_names_valid_peer(team, PGS_SEND, sent->peer, sent->tag) ||
        !pgs_mpi_names_valid_peer(team, PGS_RECEIVE, received->peer, received->tag))
        return PGS_MPI_DECLINED;
    if (!describe_plain_buffer(sent->buffer, sent->count, sent->type, &out) ||
        !describe_plain_buffer(received->buffer, received->count, received->type, &in) ||
        !send_at_once(team, &out, sent->peer, sent->tag, PGS_MPI_STANDARD))
        return exchange_generally(sent, received, team, request, status, entry);
    return receive_described(team, &in, received->peer, received->tag, request, status, entry);
}

/* Open MPI lets a program start a send again that has ended, though it has not waited for it. */
static bool may_start(const struct pgs_mpi_request *own)
{
    return !own->active || (own->request.kind == PGS_SEND && !pgs_mpi_is_pending(own) &&
                            !own->request.task.error.code);
}

static int start_own(struct pgs_mpi_request *own, pgs_entry entry)
{
    if (PGS_UNLIKELY(!own || !own->persistent || !may_start(own) || !pgs_running))
        return pgs_mpi_refuse_request(entry);
    struct pgs_request *request = &own->request;
    struct pgs_team *team = request->task.team;
    own->active = true;
    if (request->kind == PGS_COLLECTIVE) {
        pgs_mpi_start_scheduled(own, entry);
        return MPI_SUCCESS;
    }
    if (request->kind == PGS_SEND) {
        skip(request);
        if (send_at_once(team, &request->op.send, request->peer, request->tag, own->mode))
            return MPI_SUCCESS;
        if (own->mode == PGS_MPI_BUFFERED)
            return send_buffered(team, &request->op.send, request->peer, request->tag, entry);
    }
    park(own, is_short_send(own));
    return MPI_SUCCESS;
}

PGS_ENTRY(Start, Start, INT, START, ONE, request)

static __attribute__((noinline)) int start_hosts(MPI_Request *request)
{
    bool staged = false;
    return pgs_mpi_run_on_host(PGS_THIS_CALL(Start, request), &staged);
}

int pgs_mpi_start(int count, MPI_Request *requests, pgs_entry entry)
{
    if (!pgs_mpi_has_own(requests, count))
        return PGS_MPI_DECLINED;
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        code = PGS_LIKELY(pgs_mpi_is_own((uintptr_t)requests[i]))
                   ? start_own(pgs_mpi_request_of((uintptr_t)requests[i]), entry)
                   : start_hosts(&requests[i]);
    return code;
}

int pgs_mpi_cancel(MPI_Request *request, pgs_entry entry)
{
    if (!request || !pgs_mpi_is_own((uintptr_t)*request))
        return PGS_MPI_DECLINED;
    struct pgs_mpi_request *own = pgs_mpi_request_of((uintptr_t)*request);
    if (own ? own->request.kind == PGS_COLLECTIVE && own->active : *request != PGS_MPI_SENT)
        return pgs_mpi_refuse_request(entry);
    if (pgs_mpi_is_pending(own))
        pgs_message_cancel(&own->request.task);
    return MPI_SUCCESS;
}

int pgs_mpi_free(MPI_Request *request, pgs_entry entry)
{
    if (!request || !pgs_mpi_is_own((uintptr_t)*request))
        return PGS_MPI_DECLINED;
    struct pgs_mpi_request *own = pgs_mpi_request_of((uintptr_t)*request);
    if (own ? own->request.kind == PGS_COLLECTIVE && pgs_mpi_is_pending(own)
            : *request != PGS_MPI_SENT)
        return pgs_mpi_refuse_request(entry);
    if (own)
        pgs_mpi_release(own);
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
