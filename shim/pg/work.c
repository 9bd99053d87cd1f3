/* A work handle is an asynchronous request. */
#include "shim/pg/work.h"

#include "core/engine/hook.h"
#include "core/engine/progress_thread.h"
#include "core/engine/queue.h"
#include "core/engine/request_pool.h"
#include "core/engine/wait.h"
#include "gpu/streamed.h"
#include "shim/pg/types.h"
#include "shim/route/submit.h"

/* A program that only tests one work must advance the others too, but not at every test. */
#define TESTS_PER_SWEEP 16

struct pg_work {
    struct pgs_request request;
    pg_work_callback *_Atomic callback;
    void *context;
};

_Static_assert(sizeof(struct pg_work) <= sizeof(struct pgs_pooled), "a message's work must fit");

pg_status pgs_pg_run(pg_group *group, struct pgs_request *request)
{
    struct pgs_order order = {group->stream, group->limit, .promised = group->stream_order};
    request->task.on_copies = order.limit != PGS_FOREVER && request->kind != PGS_RECEIVE;
    if (request->kind != PGS_COLLECTIVE || !pgs_assign_as_before(&request->task))
        pgs_assign(request, PGS_FORM_BLOCKING);
    if (PGS_UNLIKELY(!pgs_run(request, &order, order.limit)))
        pgs_request_expire(request, order.limit);
    return pgs_pg_outcome(&request->task.error);
}

pg_status pgs_pg_hand_out(pg_group *group, struct pgs_request *request, pg_work **work)
{
    struct pgs_order order = {group->stream, group->limit, group->stream_order,
                              .asynchronous = true};
    *work = (pg_work *)request;
    atomic_init(&(*work)->callback, NULL);
    if (pgs_request_has_ended(request) || pgs_submit(request, &order))
        return PG_OK;
    pg_status status = pgs_pg_failure(&request->task.error);
    pg_work_free(*work);
    *work = NULL;
    return status;
}

pg_status pgs_pg_submit(pg_group *group, const struct pgs_request *described, pg_work **work)
{
    struct pgs_request *request = pgs_request_new(sizeof **work, described);
    *work = NULL;
    return request ? pgs_pg_hand_out(group, request, work)
                   : PGS_PG_NO_MEMORY(((struct pgs_caller){described->call, group}));
}

pg_envelope pgs_pg_envelope(const struct pgs_request *request)
{
    enum pgs_code code = request ? request->task.error.code : PGS_ERR_INVALID;
    if ((code != PGS_OK && code != PGS_ERR_TRUNCATED && code != PGS_ERR_MISMATCH) ||
        request->kind != PGS_RECEIVE)
        return (pg_envelope){.source = PG_NO_RANK, .tag = -1};
    const struct pgs_envelope *found = &request->task.envelope;
    const size_t bytes = code == PGS_ERR_TRUNCATED ? 0 : found->bytes;
    return (pg_envelope){found->peer, found->tag,
                         .count = bytes >> __builtin_ctzl(request->op.recv.type.size)};
}

static pg_status check_work(const char *call, const pg_work *work)
{
    return work ? PG_OK : PGS_PG_INVALID(((struct pgs_caller){call, NULL}), "`work` is NULL");
}

static bool is_done(const pg_work *work)
{
    return work && pgs_request_is_done(&work->request);
}

/* A timeout tells the program that the work is pending, which this is not. */
static pg_status unless_timeout(pg_status status)
{
    return status == PG_ERR_TIMEOUT ? PG_ERR_PEER : status;
}

static pg_status outcome(const pg_work *work)
{
    return unless_timeout(pgs_pg_outcome(&work->request.task.error));
}

static PGS_COLD pg_status time_out(pg_work *work, double seconds, bool gives_up)
{
    struct pgs_request *request = &work->request;
    struct pgs_caller caller = {request->call, (pg_group *)request->task.team};
    char awaited[PGS_ERROR_TEXT], circumstances[PGS_ERROR_TEXT];
    bool claimed = pgs_request_claim(request);
    struct pgs_whereabouts named = {0};
    pgs_request_describe_wait(request, claimed, awaited, sizeof awaited, &named);
    pgs_request_explain_wait(request, pgs_nanoseconds(seconds), circumstances,
                             sizeof circumstances);
    if (claimed)
        pgs_request_unclaim(request);
    if (gives_up)
        return PGS_PG_FAIL(PG_ERR_TIMEOUT, caller, "timed out after %g s waiting for %s%s%s",
                           seconds, awaited, pgs_whereabouts_text(&named), circumstances);
    return PGS_PG_FAIL(PG_ERR_TIMEOUT, caller, "still waiting for %s after %g s%s%s", awaited,
                       seconds, pgs_whereabouts_text(&named), circumstances);
}

static pg_status wait_for(pg_work *work, double seconds, bool gives_up)
{
    struct pgs_request *request = &work->request;
    return is_done(work) || pgs_requests_wait_all(&request, 1, pgs_nanoseconds(seconds)) == 1
               ? outcome(work)
               : time_out(work, seconds, gives_up);
}

/* The group of work that is done may be gone, and parked work does not hold it. */
static pg_status wait_within_timeout(pg_work *work, bool gives_up)
{
    struct pgs_request *request = &work->request;
    if (is_done(work) || (request->number && pgs_message_hope(request)))
        return outcome(work);
    pgs_request_unpark(request);
    return wait_for(work, request->listed ? ((pg_group *)request->task.team)->timeout : 0,
                    gives_up);
}

pg_status pgs_pg_finish(pg_work *work)
{
    pg_status status = wait_within_timeout(work, true);
    pg_work_free(work);
    return status;
}

pg_status pg_work_wait(pg_work *work)
{
    PGS_PG_TRY(check_work(__func__, work));
    return wait_within_timeout(work, false);
}

pg_status pg_work_wait_for(pg_work *work, double seconds)
{
    PGS_PG_TRY(check_work(__func__, work));
    PGS_PG_TRY(pgs_check_seconds((struct pgs_caller){__func__, NULL}, seconds));
    return wait_for(work, seconds, false);
}

static void note_poll(bool moved, int64_t began)
{
    if (moved)
        pgs_poll_hit();
    else
        pgs_poll_missed(began);
}

pg_status pg_work_test(pg_work *work, bool *done)
{
    static _Thread_local unsigned misses;
    if (!done)
        return PGS_PG_INVALID(((struct pgs_caller){__func__, NULL}), "`done` is NULL");
    *done = false;
    PGS_PG_TRY(check_work(__func__, work));
    if (!is_done(work)) {
        const int64_t began = pgs_poll_begins();
        bool moved = false;
        for (int sweeps = PGS_MOST_SWEEPS; !is_done(work) && pgs_messages_poll_within(&sweeps);)
            moved = true;
        moved |= pgs_request_advance(&work->request);
        if (!moved)
            pgs_messages_note_miss();
        if (!moved && ++misses % TESTS_PER_SWEEP == 0) {
            pgs_host_progress();
            moved = pgs_advance_all();
        }
        note_poll(moved, began);
    }
    *done = is_done(work);
    return *done ? outcome(work) : PG_OK;
}

pg_status pg_progress(void)
{
    PGS_PG_TRY(pgs_check_running(__func__));
    const int64_t began = pgs_poll_begins();
    pgs_host_progress();
    const bool took_in = pgs_messages_take_in();
    note_poll(pgs_advance_all() || took_in, began);
    return PG_OK;
}

static pg_status check_list(struct pgs_caller caller, pg_work *const *works, size_t count,
                            double seconds)
{
    if (!works && count > 0)
        return PGS_PG_INVALID(caller, "`works` is NULL");
    return pgs_check_seconds(caller, seconds);
}

pg_status pg_work_wait_any(pg_work *const *works, size_t count, double seconds, size_t *index)
{
    struct pgs_caller caller = {__func__, NULL};
    if (!index)
        return PGS_PG_INVALID(caller, "`index` is NULL");
    *index = count;
    PGS_PG_TRY(check_list(caller, works, count, seconds));
    *index =
        pgs_requests_wait_any((struct pgs_request *const *)works, count, pgs_nanoseconds(seconds));
    if (*index < count)
        return outcome(works[*index]);
    for (size_t i = 0; i < count; i++)
        if (works[i])
            return time_out(works[i], seconds, false);
    return PG_OK;
}

pg_status pg_work_wait_all(pg_work *const *works, size_t count, double seconds)
{
    PGS_PG_TRY(check_list((struct pgs_caller){__func__, NULL}, works, count, seconds));
    size_t done = 0;
    while (done < count && (!works[done] || (works[done]->request.number &&
                                             pgs_message_hope(&works[done]->request))))
        done++;
    if (done < count)
        done = pgs_requests_wait_all((struct pgs_request *const *)works, count,
                                     pgs_nanoseconds(seconds));
    if (done < count)
        return time_out(works[done], seconds, false);
    for (size_t i = 0; i < count; i++)
        if (works[i])
            PGS_PG_TRY(outcome(works[i]));
    return PG_OK;
}

pg_status pg_work_wait_stream(pg_work *work, void *stream)
{
    PGS_PG_TRY(check_work(__func__, work));
    return pgs_streamed_follow(&work->request, stream) ? PG_OK : pg_work_wait(work);
}

bool pg_work_is_on_stream(const pg_work *work)
{
    return work && pgs_streamed_is_pending(&work->request);
}

static void call_back(struct pgs_request *request)
{
    pg_work *work = (pg_work *)request;
    /* In a call through the member itself, GCC would load it as if it were not atomic. */
    pg_work_callback *callback = atomic_load(&work->callback);
    callback(work, unless_timeout(pgs_pg_status_of(&request->task.error)), work->context);
}

pg_status pg_work_set_callback(pg_work *work, pg_work_callback *callback, void *context)
{
    struct pgs_caller caller = {__func__, NULL};
    PGS_PG_TRY(check_work(__func__, work));
    if (!callback)
        return PGS_PG_INVALID(caller, "`callback` is NULL");
    if (!atomic_compare_exchange_strong(&work->callback, &(pg_work_callback *){NULL}, callback))
        return PGS_PG_INVALID(caller, "the work has a callback already");
    work->context = context;
    pgs_request_set_callback(&work->request, call_back);
    pgs_progress_thread_notify(0); /* a message was parked until now */
    return PG_OK;
}

pg_status pg_work_cancel(pg_work *work)
{
    PGS_PG_TRY(check_work(__func__, work));
    if (work->request.kind != PGS_RECEIVE)
        return PGS_PG_INVALID(((struct pgs_caller){__func__, NULL}),
                              "only a receive can be cancelled, and this is a %s",
                              work->request.call);
    pgs_request_cancel(&work->request);
    return PG_OK;
}

int pg_work_source_rank(const pg_work *work)
{
    return pgs_pg_envelope(is_done(work) ? &work->request : NULL).source;
}

int pg_work_tag(const pg_work *work)
{
    return pgs_pg_envelope(is_done(work) ? &work->request : NULL).tag;
}

size_t pg_work_received_count(const pg_work *work)
{
    return pgs_pg_envelope(is_done(work) ? &work->request : NULL).count;
}

const char *pg_work_error(const pg_work *work)
{
    return is_done(work) && work->request.task.error.code ? work->request.task.error.text : "";
}

void pg_work_free(pg_work *work)
{
    if (work)
        pgs_request_release(&work->request);
}
