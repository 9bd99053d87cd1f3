/* What the report learns of a request: that it has ended, and for whom it waits. */
#include "core/engine/needs.h"
#include "core/engine/queue.h"
#include "core/report/counters.h"

static void describe_peers(const struct pgs_request *request, struct pgs_event *event)
{
    const struct pgs_task *task = &request->task;
    const bool succeeded = task->error.code == PGS_OK;
    event->has_to = request->kind == PGS_SEND;
    event->has_from = !event->has_to;
    event->sent = event->has_to && succeeded;
    event->to = event->from = (struct pgs_address){request->peer, request->tag};
    if (succeeded)
        event->from = (struct pgs_address){task->envelope.peer, task->envelope.tag};
}

PGS_INLINE struct pgs_event event_of(const struct pgs_request *request, size_t bytes)
{
    const struct pgs_task *task = &request->task;
    return (struct pgs_event){.call = request->call,
                              .path = task->path,
                              .detail = task->detail,
                              .staged = task->staged,
                              .background = request->background,
                              .bytes = bytes,
                              .began = request->began,
                              .comm = task->team->comm};
}

static __attribute__((noinline)) void count_with_care(const struct pgs_request *request)
{
    const struct pgs_team *team = request->task.team;
    struct pgs_event event = event_of(request, pgs_op_largest_block(&request->op));
    if (request->kind != PGS_COLLECTIVE)
        describe_peers(request, &event);
    else if (pgs_report_wants_blocks(request->op.coll) && request->task.error.code == PGS_OK)
        pgs_report_blocks(team->comm, team->rank, &request->op.send);
    pgs_report_event(&event);
}

void pgs_request_count(const struct pgs_request *request)
{
    const enum pgs_coll coll = request->op.coll;
    if (pgs_tracing || request->kind != PGS_COLLECTIVE || pgs_coll_is_ragged(coll) ||
        pgs_report_wants_blocks(coll)) {
        count_with_care(request);
        return;
    }
    const struct pgs_event event = event_of(request, request->op.bytes);
    pgs_count(&event, false);
}

/* Another thread may still be stepping work that has not ended, so that has no path yet. */
void pgs_count_wait(const struct pgs_request *awaited, int64_t began)
{
    if (!awaited || !awaited->call) {
        pgs_report_leave();
        return;
    }
    const bool has_ended = pgs_request_has_ended(awaited);
    pgs_report_event(&(struct pgs_event){.call = PGS_WORK_WAIT,
                                         .path = has_ended ? awaited->task.path : PGS_PATH_HOST,
                                         .detail = has_ended ? awaited->call : "not yet done",
                                         .began = began,
                                         .comm = MPI_COMM_NULL});
}

void pgs_request_blame(struct pgs_request *request)
{
    if (!pgs_lateness_is_due())
        return;
    struct pgs_rank_list missing;
    missing.count = 0;
    pgs_request_list_missing(request, &missing);
    pgs_lateness_note(&missing, request->kind != PGS_SEND);
}
