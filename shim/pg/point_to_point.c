/* The entry points for sends and receives. */
#include "core/engine/request_pool.h"
#include "core/host/job.h"
#include "shim/pg/types.h"
#include "shim/pg/work.h"
#include "shim/route/submit.h"

int pg_max_tag(void)
{
    return pgs_check_running(__func__) == PG_OK ? pgs_job.max_tag : -1;
}

struct message {
    enum pgs_request_kind kind;
    const char *name; /* of the buffer's argument */
    const void *buffer;
    size_t count;
    pg_dtype type;
    int peer, tag;
};

PGS_INLINE pg_status check(const char *call, pg_group *group, struct message message)
{
    struct pgs_caller caller = {call, group};
    bool receives = message.kind == PGS_RECEIVE;
    bool any_source = receives && message.peer == PG_ANY_SOURCE;
    bool any_tag = receives && message.tag == PG_ANY_TAG;
    PGS_PG_TRY(pgs_check_usable(caller));
    PGS_PG_TRY(pgs_check_type(caller, message.type));
    size_t size = pgs_dtypes[message.type].size;
    PGS_PG_TRY(pgs_check_memory(caller, message.name, message.buffer, message.count, size));
    if (!any_source)
        PGS_PG_TRY(pgs_check_rank(caller, receives ? "src" : "dst", message.peer));
    if (!any_tag && (message.tag < 0 || message.tag > pgs_job.max_tag))
        return PGS_PG_INVALID(caller, "the tag is %d, but tags run from 0 to %d", message.tag,
                              pgs_job.max_tag);
    return PG_OK;
}

PGS_INLINE struct pgs_buffer buffer_of(struct message message)
{
    size_t size = pgs_dtypes[message.type].size;
    return pgs_single_block((char *)message.buffer, message.count,
                            &(struct pgs_type){size, (ptrdiff_t)size, NULL});
}

PGS_INLINE void describe(const char *call, pg_group *group, struct message message,
                         struct pgs_request *request)
{
    const struct pgs_buffer buffer = buffer_of(message);
    pgs_request_init(request, &group->team, message.kind, call);
    pgs_request_describe_message(request, message.kind, &buffer,
                                 message.peer == PG_ANY_SOURCE ? MPI_ANY_SOURCE : message.peer,
                                 message.tag == PG_ANY_TAG ? MPI_ANY_TAG : message.tag);
}

PGS_INLINE bool send_at_once(pg_group *group, struct message message)
{
    const struct pgs_buffer buffer = buffer_of(message);
    return pgs_may_take_shortcut(&group->team) &&
           pgs_send_at_once(&group->team, message.peer, message.tag, &buffer);
}

/* For a message that has been checked. */
PGS_INLINE pg_status submit(const char *call, pg_group *group, struct message message,
                            bool on_copies, pg_work **work)
{
    struct pgs_request *request = pgs_request_take(NULL);
    if (PGS_UNLIKELY(!request))
        return PGS_PG_NO_MEMORY(((struct pgs_caller){call, group}));
    const bool sent = message.kind == PGS_SEND && send_at_once(group, message);
    describe(call, group, message, request);
    request->task.on_copies = on_copies;
    if (sent)
        atomic_store_explicit(&request->state, PGS_REQUEST_DONE, memory_order_relaxed);
    return pgs_pg_hand_out(group, request, work);
}

PGS_INLINE pg_status begin(const char *call, pg_group *group, struct message message,
                           pg_work **work)
{
    if (work)
        *work = NULL;
    PGS_PG_TRY(check(call, group, message));
    return work ? submit(call, group, message, false, work)
                : PGS_PG_INVALID(((struct pgs_caller){call, group}), "`work` is NULL");
}

pg_status pg_isend(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag,
                   pg_work **work)
{
    return begin(__func__, group, (struct message){PGS_SEND, "buf", buf, count, type, dst, tag},
                 work);
}

pg_status pg_irecv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                   pg_work **work)
{
    return begin(__func__, group, (struct message){PGS_RECEIVE, "buf", buf, count, type, src, tag},
                 work);
}

pg_status pg_send(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag)
{
    const struct message message = {PGS_SEND, "buf", buf, count, type, dst, tag};
    PGS_PG_TRY(check(__func__, group, message));
    if (send_at_once(group, message))
        return PG_OK;
    if (group->limit == PGS_FOREVER) {
        struct pgs_request send;
        describe(__func__, group, message, &send);
        return pgs_pg_run(group, &send);
    }
    /* A send cannot be taken back, so after a timeout it goes on from a copy. */
    pg_work *work;
    PGS_PG_TRY(submit(__func__, group, message, true, &work));
    return pgs_pg_finish(work);
}

PGS_INLINE bool receive_at_once(pg_group *group, struct pgs_request *request)
{
    const struct pgs_buffer *buffer = &request->op.recv;
    return pgs_may_take_shortcut(&group->team) &&
           pgs_receive_at_once(&group->team, request->peer, request->tag, buffer,
                               buffer->type.size - 1, &request->task.envelope);
}

static pg_status receive(pg_group *group, struct pgs_request *request, pg_envelope *envelope)
{
    pg_status status = receive_at_once(group, request) ? PG_OK : pgs_pg_run(group, request);
    if (envelope)
        *envelope = pgs_pg_envelope(request);
    return status;
}

pg_status pg_recv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                  pg_envelope *envelope)
{
    const struct message message = {PGS_RECEIVE, "buf", buf, count, type, src, tag};
    struct pgs_request request;
    if (envelope)
        *envelope = pgs_pg_envelope(NULL);
    PGS_PG_TRY(check(__func__, group, message));
    describe(__func__, group, message, &request);
    return receive(group, &request, envelope);
}

pg_status pg_sendrecv(pg_group *group, const void *in, size_t in_count, int dst, int send_tag,
                      void *out, size_t out_count, int src, int recv_tag, pg_dtype type,
                      pg_envelope *envelope)
{
    const struct message sent = {PGS_SEND, "in", in, in_count, type, dst, send_tag};
    const struct message received = {PGS_RECEIVE, "out", out, out_count, type, src, recv_tag};
    struct pgs_request request;
    pg_work *work;
    if (envelope)
        *envelope = pgs_pg_envelope(NULL);
    PGS_PG_TRY(check(__func__, group, sent));
    PGS_PG_TRY(check(__func__, group, received));
    size_t size = pgs_dtypes[type].size;
    bool on_copies =
        group->limit != PGS_FOREVER || pgs_overlap(in, in_count * size, out, out_count * size);
    PGS_PG_TRY(submit(__func__, group, sent, on_copies, &work));
    /* The peer is likely to lack the memory too, and then the receive would never end. */
    const struct pgs_request *send = (const struct pgs_request *)work;
    if (PGS_UNLIKELY(pgs_request_is_done(send) && send->task.error.code == PGS_ERR_NO_MEMORY))
        return pgs_pg_finish(work);
    describe(__func__, group, received, &request);
    pg_status status = receive(group, &request, envelope);
    if (status == PG_ERR_TIMEOUT) {
        pg_work_free(work);
        return status;
    }
    pg_status send_status = pgs_pg_finish(work);
    return status != PG_OK ? pgs_pg_failure(&request.task.error) : send_status;
}
