#include "shim/route/submit.h"

#include <stdlib.h>

#include "algos/host/host.h"
#include "algos/messages/messages.h"
#include "core/engine/progress_thread.h"
#include "core/engine/queue.h"
#include "shim/teams/set_up.h"

/* Not a route that the root may change, or one that needs a check before each call. */
static bool may_remember(const struct pgs_op *op, const struct pgs_facts *facts, enum pgs_form form,
                         const struct pgs_algorithm *algorithm)
{
    if (algorithm->path == PGS_PATH_HOST ||
        (algorithm->path != PGS_PATH_SHM && pgs_route_trusts_bytes(op, facts)))
        return false;
    struct pgs_op at_first_rank = {
        .coll = op->coll, .reduction = op->reduction, .bytes = op->bytes};
    return op->root <= 0 || pgs_route(&at_first_rank, facts, form).algorithm == algorithm;
}

static void remember(struct pgs_team *team, const struct pgs_op *op,
                     const struct pgs_algorithm *algorithm)
{
    if (!team->choices)
        team->choices = calloc(1, sizeof *team->choices);
    if (team->choices)
        team->choices->last[op->coll] = (struct pgs_choice){op->bytes, op->reduction, algorithm};
}

void pgs_assign(struct pgs_request *request, enum pgs_form form)
{
    struct pgs_task *task = &request->task;
    struct pgs_team *team = task->team;
    const struct pgs_op *op = &request->op;
    if (request->kind != PGS_COLLECTIVE) {
        task->envelope = (struct pgs_envelope){request->peer, PGS_APART(request->tag), 0};
        pgs_task_assign(task, team->messages.channels ? &pgs_shm_message : &pgs_host_message);
        if (!team->messages.channels)
            task->detail = team->messages.host_reason;
        return;
    }
    /* The next collective cannot wait for one that only the host advances. */
    request->overlaps = form == PGS_FORM_ASYNCHRONOUS && !team->facts.threaded;
    if (!request->overlaps && pgs_assign_as_before(task))
        return;
    if (team->state == PGS_TEAM_COLD)
        pgs_team_warm_up(team, op, pgs_host_may_err(op, &team->facts));
    struct pgs_route route = pgs_route(op, &team->facts, form);
    pgs_task_assign(task, route.algorithm);
    task->detail = route.detail;
    if (may_remember(op, &team->facts, form, route.algorithm))
        remember(team, op, route.algorithm);
}

bool pgs_consider_devices(struct pgs_request *request, struct pgs_order *order)
{
    struct pgs_task *task = &request->task;
    enum pgs_staging staging = PGS_STAGE_WHEN_STARTED;
    if (task->algorithm == &pgs_shm_message)
        staging = PGS_STAGE_BY_PIPE;
    else if (request->kind != PGS_COLLECTIVE)
        staging = task->on_copies ? PGS_STAGE_ALWAYS : PGS_STAGE_IF_NEEDED;
    else if (request->overlaps)
        staging = PGS_STAGE_ALWAYS;
    const struct pgs_queue *queue = &task->team->queues[request->kind];
    if (!order && queue->served == queue->issued) {
        pgs_gpu_wrap(task); /* it starts at once */
    } else if (!pgs_gpu_order(request, order, staging)) {
        pgs_name_the_caller(task->error.text, request->call, task->team, task->error.text);
        return false;
    }
    return true;
}

bool pgs_submit(struct pgs_request *request, struct pgs_order *order)
{
    bool posts_now = request->task.on_copies || !request->task.team->facts.threaded;
    size_t bytes = pgs_op_largest_block(&request->op);
    pgs_assign(request, PGS_FORM_ASYNCHRONOUS);
    if ((PGS_UNLIKELY(pgs_gpu_in_job) || pgs_gpu_possible()) &&
        !pgs_consider_devices(request, order))
        return false;
    /* A long message is listed, so that the progress thread moves it while the program computes. */
    if (request->number && bytes <= PGS_EAGER_BYTES && pgs_request_may_skip_queue(request)) {
        pgs_request_park(request);
        pgs_message_start(&request->task, NULL);
        return true;
    }
    bool pending = pgs_request_submit(request);
    if (PGS_UNLIKELY(order->promised))
        pgs_gpu_keep_order(request, order);
    if (pending && posts_now && !order->awaits_proof)
        pgs_request_wait_posted(request);
    if (pending)
        pgs_progress_thread_notify(bytes);
    return true;
}
