/* The entry points for sends and receives. */
#include "core/host/job.h"
#include "shim/pg/types.h"
#include "shim/pg/work.h"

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

PGS_INLINE pg_status describe(const char *call, pg_group *group, struct message message,
                              struct pgs_request *request)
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

    pgs_request_init(request, &group->team, message.kind, call);
    request->peer = any_source ? MPI_ANY_SOURCE : message.peer;
    request->tag = any_tag ? MPI_ANY_TAG : message.tag;
    struct pgs_op *op = &request->op;
    op->coll = PGS_BARRIER;
    op->in_place = false;
    *(receives ? &op->send : &op->recv) = (struct pgs_buffer){0};
    *(receives ? &op->recv : &op->send) = (struct pgs_buffer){
        (char *)message.buffer, 1, message.count, .type = {size, (ptrdiff_t)size, NULL}};
    return PG_OK;
}

static pg_status submit(const char *call, pg_group *group, struct message message, pg_work **work)
{
    struct pgs_request request;
    if (work)
        *work = NULL;
    PGS_PG_TRY(describe(call, group, message, &request));
    return work ? pgs_pg_submit(group, &request, work)
                : PGS_PG_INVALID(((struct pgs_caller){call, group}), "`work` is NULL");
}

pg_status pg_isend(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag,
                   pg_work **work)
{
    return submit(__func__, group, (struct message){PGS_SEND, "buf", buf, count, type, dst, tag},
                  work);
}

pg_status pg_irecv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                   pg_work **work)
{
    return submit(__func__, group, (struct message){PGS_RECEIVE, "buf", buf, count, type, src, tag},
                  work);
}

pg_status pg_send(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag)
{
    struct pgs_request send;
    PGS_PG_TRY(describe(__func__, group,
                        (struct message){PGS_SEND, "buf", buf, count, type, dst, tag}, &send));
    if (group->limit == PGS_FOREVER)
        return pgs_pg_run(group, &send);
    /* The host cannot take a send back, so after a timeout it goes on from a copy. */
    pg_work *work;
    send.task.on_copies = true;
    PGS_PG_TRY(pgs_pg_submit(group, &send, &work));
    return pgs_pg_finish(work);
}

static pg_status receive(pg_group *group, struct pgs_request *request, pg_envelope *envelope)
{
    pg_status status = pgs_pg_run(group, request);
    if (envelope)
        *envelope = pgs_pg_envelope(request);
    return status;
}

pg_status pg_recv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                  pg_envelope *envelope)
{
    struct pgs_request request;
    if (envelope)
        *envelope = pgs_pg_envelope(NULL);
    PGS_PG_TRY(describe(__func__, group,
                        (struct message){PGS_RECEIVE, "buf", buf, count, type, src, tag},
                        &request));
    return receive(group, &request, envelope);
}

pg_status pg_sendrecv(pg_group *group, const void *in, size_t in_count, int dst, int send_tag,
                      void *out, size_t out_count, int src, int recv_tag, pg_dtype type,
                      pg_envelope *envelope)
{
    struct pgs_request send;
    struct pgs_request request;
    pg_work *work;
    if (envelope)
        *envelope = pgs_pg_envelope(NULL);
    PGS_PG_TRY(describe(__func__, group,
                        (struct message){PGS_SEND, "in", in, in_count, type, dst, send_tag},
                        &send));
    PGS_PG_TRY(describe(__func__, group,
                        (struct message){PGS_RECEIVE, "out", out, out_count, type, src, recv_tag},
                        &request));
    size_t size = pgs_dtypes[type].size;
    send.task.on_copies =
        group->limit != PGS_FOREVER || pgs_overlap(in, in_count * size, out, out_count * size);
    PGS_PG_TRY(pgs_pg_submit(group, &send, &work));
    pg_status received = receive(group, &request, envelope);
    if (received == PG_ERR_TIMEOUT) {
        pg_work_free(work);
        return received;
    }
    pg_status sent = pgs_pg_finish(work);
    return received != PG_OK ? pgs_pg_failure(&request.task.error) : sent;
}
