/* The entry points for sends and receives. A blocking one steps its transfer on the stack. */
#include "shim/pg/point_to_point.h"

#include <stdlib.h>

#include "core/engine/wait.h"
#include "core/host/job.h"
#include "shim/pg/transfer.h"
#include "shim/pg/types.h"

static int max_tag;

void pgs_point_to_point_start(void)
{
    int *bound;
    int found = 0;
    PMPI(Comm_get_attr)(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    max_tag = found ? *bound : 32767;
}

int pg_max_tag(void)
{
    return pgs_check_running(__func__) == PG_OK ? max_tag : -1;
}

/* Checks the message and completes it. */
PGS_INLINE pg_status check(struct pgs_caller caller, const char *name, struct pgs_message *message,
                           pg_dtype type)
{
    PGS_PG_TRY(pgs_check_usable(caller));
    PGS_PG_TRY(pgs_check_type(caller, type));
    message->element = pgs_dtypes[type].size;
    PGS_PG_TRY(pgs_check_memory(caller, name, message->buffer, message->count, message->element));
    if (!message->receive || message->peer != PG_ANY_SOURCE)
        PGS_PG_TRY(pgs_check_rank(caller, message->receive ? "src" : "dst", message->peer));
    if ((message->tag < 0 || message->tag > max_tag) &&
        (!message->receive || message->tag != PG_ANY_TAG))
        return PGS_PG_INVALID(caller, "the tag is %d, but tags run from 0 to %d", message->tag,
                              max_tag);
    return PG_OK;
}

static inline struct pgs_message outgoing(const void *buf, size_t count, int dst, int tag)
{
    return (struct pgs_message){.buffer = (void *)buf, .count = count, .peer = dst, .tag = tag};
}

static inline struct pgs_message incoming(void *buf, size_t count, int src, int tag)
{
    return (struct pgs_message){true, buf, count, .peer = src, .tag = tag};
}

static pg_status submit(const char *call, pg_group *group, struct pgs_message message,
                        pg_dtype type, pg_work **work)
{
    struct pgs_caller caller = {call, group};
    if (work)
        *work = NULL;
    PGS_PG_TRY(check(caller, "buf", &message, type));
    if (!work)
        return PGS_PG_INVALID(caller, "`work` is NULL");
    struct pgs_transfer *transfer = malloc(sizeof *transfer);
    if (!transfer)
        return PGS_PG_NO_MEMORY(caller);
    pg_status status = pgs_transfer_init(transfer, call, group, &message);
    if (status != PG_OK) {
        free(transfer);
        return status;
    }
    pgs_work_submit(&transfer->work);
    *work = &transfer->work;
    return PG_OK;
}

pg_status pg_isend(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag,
                   pg_work **work)
{
    return submit(__func__, group, outgoing(buf, count, dst, tag), type, work);
}

pg_status pg_irecv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                   pg_work **work)
{
    return submit(__func__, group, incoming(buf, count, src, tag), type, work);
}

/* Steps a transfer on the stack, once earlier work has left its queue. */
static inline bool poll(struct pgs_transfer *transfer)
{
    pg_work *work = &transfer->work;
    if (pgs_work_is_done(work))
        return true;
    if (work->holds_queue && work->group->last[work->kind->queue] && !work->cancel)
        return false;
    bool ended = pgs_step_is_final(work->kind->step(work));
    if (ended)
        atomic_store_explicit(&work->state, PGS_WORK_DONE, memory_order_relaxed);
    return ended;
}

/* Ends the call's part in a transfer whose time is up. A receive is cancelled, unless its message
 * has just come. A send goes on from its copy, as work that nobody holds. */
static PGS_COLD void time_out(struct pgs_transfer *transfer, double seconds)
{
    pg_work *work = &transfer->work;
    char awaited[PGS_ERROR_TEXT];
    work->kind->describe_wait(work, true, awaited, sizeof awaited);
    struct pgs_waiter waiter = {0};
    struct pgs_transfer *detached = transfer->message.receive ? NULL : malloc(sizeof *detached);
    if (detached) {
        *detached = *transfer;
        pgs_work_submit(&detached->work);
        pgs_work_release(&detached->work);
    } else {
        work->cancel = transfer->message.receive;
        while (!poll(transfer))
            pgs_wait(&waiter);
        if (work->status != PG_ERR_CANCELLED)
            return;
    }
    pgs_work_fail(work, PG_ERR_TIMEOUT, "timed out after %g s waiting for %s", seconds, awaited);
}

static pg_status conclude(struct pgs_transfer *transfer, pg_envelope *envelope)
{
    if (envelope)
        *envelope = transfer->work.envelope;
    if (PGS_LIKELY(transfer->work.status == PG_OK))
        return PG_OK;
    pg_status status = pgs_work_outcome(&transfer->work);
    free(transfer->work.error);
    return status;
}

/* Either transfer may be NULL. */
PGS_INLINE void finish(struct pgs_transfer *receive, struct pgs_transfer *send, double seconds)
{
    struct pgs_waiter waiter = {0};
    /* The host's own test is pause enough at first. */
    for (int eager_polls = pgs_job.crowded ? 0 : 32;; eager_polls -= eager_polls > 0) {
        bool received = !receive || poll(receive);
        bool sent = !send || poll(send);
        if (received && sent)
            return;
        if (!eager_polls && pgs_wait(&waiter) && pgs_waited(&waiter) >= seconds) {
            if (!sent)
                time_out(send, seconds);
            if (!received)
                time_out(receive, seconds);
            return;
        }
    }
}

static void clear(pg_envelope *envelope)
{
    if (envelope)
        *envelope = (pg_envelope){.source = PG_NO_RANK, .tag = -1};
}

pg_status pg_send(pg_group *group, const void *buf, size_t count, pg_dtype type, int dst, int tag)
{
    struct pgs_message message = outgoing(buf, count, dst, tag);
    PGS_PG_TRY(check((struct pgs_caller){__func__, group}, "buf", &message, type));
    double seconds = pgs_group_timeout(group);
    struct pgs_transfer send;
    message.from_copy = !isinf(seconds); /* a timeout must not leave the buffer with the host */
    PGS_PG_TRY(pgs_transfer_init(&send, __func__, group, &message));
    finish(NULL, &send, seconds);
    return conclude(&send, NULL);
}

pg_status pg_recv(pg_group *group, void *buf, size_t count, pg_dtype type, int src, int tag,
                  pg_envelope *envelope)
{
    struct pgs_message message = incoming(buf, count, src, tag);
    clear(envelope);
    PGS_PG_TRY(check((struct pgs_caller){__func__, group}, "buf", &message, type));
    struct pgs_transfer receive;
    PGS_PG_TRY(pgs_transfer_init(&receive, __func__, group, &message));
    finish(&receive, NULL, pgs_group_timeout(group));
    return conclude(&receive, envelope);
}

pg_status pg_sendrecv(pg_group *group, const void *in, size_t in_count, int dst, int send_tag,
                      void *out, size_t out_count, int src, int recv_tag, pg_dtype type,
                      pg_envelope *envelope)
{
    struct pgs_caller caller = {__func__, group};
    struct pgs_message sent = outgoing(in, in_count, dst, send_tag);
    struct pgs_message expected = incoming(out, out_count, src, recv_tag);
    clear(envelope);
    PGS_PG_TRY(check(caller, "in", &sent, type));
    PGS_PG_TRY(check(caller, "out", &expected, type));
    double seconds = pgs_group_timeout(group);
    sent.from_copy = !isinf(seconds) ||
                     pgs_overlap(in, in_count * sent.element, out, out_count * expected.element);

    struct pgs_transfer send;
    struct pgs_transfer receive;
    PGS_PG_TRY(pgs_transfer_init(&receive, __func__, group, &expected));
    pg_status status = pgs_transfer_init(&send, __func__, group, &sent);
    if (status != PG_OK) {
        pgs_staging_end(&receive.work.staging, true);
        return status;
    }
    finish(&receive, &send, seconds);
    status = conclude(&send, NULL);
    pg_status receive_status = conclude(&receive, envelope);
    return receive_status != PG_OK ? receive_status : status;
}
