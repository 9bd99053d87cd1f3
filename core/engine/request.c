/* The life of one request: its turn, its steps, and the ways in which it can end. */
#include "core/engine/request.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "core/engine/control.h"
#include "core/engine/hook.h"
#include "core/host/job.h"

#define INSPECTION_PERIOD PGS_MILLISECOND

/* Ranks in step finish a small call in less time than it takes to begin a wait. */
#define HOPEFUL_POLLS 200

static bool take_turn(struct pgs_request *request)
{
    struct pgs_queue *queue = request->queue;
    uint64_t served = atomic_load_explicit(&queue->served, memory_order_acquire);
    if (!request->ticket &&
        atomic_compare_exchange_strong(&queue->issued, &(uint64_t){served}, served + 1))
        request->ticket = served + 1;
    request->served = served;
    return served + 1 == request->ticket &&
           (request->overlaps || !atomic_load_explicit(&queue->overlapping, memory_order_acquire));
}

static void pass_turn(struct pgs_request *request)
{
    atomic_store_explicit(&request->queue->served, request->ticket, memory_order_release);
    request->phase = PGS_REQUEST_POSTED;
}

void pgs_name_the_caller(char text[PGS_ERROR_TEXT], const char *call, const struct pgs_team *team,
                         const char *cause)
{
    char whole[2 * PGS_ERROR_TEXT];
    if (team)
        snprintf(whole, sizeof whole, "%s on rank %d of \"%s\": %s", call, team->rank,
                 team->control->name, cause);
    else
        snprintf(whole, sizeof whole, "%s: %s", call, cause);
    snprintf(text, PGS_ERROR_TEXT, "%.*s", PGS_ERROR_TEXT - 1, whole);
}

static PGS_COLD void note_failure(struct pgs_request *request)
{
    struct pgs_team *team = request->task.team;
    struct pgs_error *error = &request->task.error;
    if (!team->control)
        return;
    if (error->code == PGS_ERR_CANCELLED && pgs_team_condition(team) & PGS_TEAM_FAILED)
        pgs_fail(error, PGS_ERR_TEAM_FAILED, "the group has failed (%s)", team->control->failure);
    else if (error->code == PGS_ERR_CANCELLED)
        pgs_fail(error, error->code, "cancelled%s",
                 request->cancel ? "" : ", as the group was destroyed");
    pgs_name_the_caller(error->text, request->call, team, error->text);
    if (request->kind == PGS_COLLECTIVE)
        pgs_control_fail(team,
                         request->phase == PGS_REQUEST_WAITING ? pgs_team_unfinished(team)
                                                               : request->ticket,
                         error->text);
}

/* Every request ends here. */
static enum pgs_step end(struct pgs_request *request, enum pgs_step step)
{
    if (PGS_UNLIKELY(step == PGS_STEP_FAILED))
        note_failure(request);
    if (PGS_UNLIKELY(request->began))
        pgs_request_count(request);
    if (PGS_UNLIKELY(pgs_request_has_layouts(request))) {
        pgs_layout_release(request->op.send.type.layout);
        pgs_layout_release(request->op.recv.type.layout);
    }
    if (PGS_LIKELY(request->phase == PGS_REQUEST_RUNNING))
        pass_turn(request);
    else if (request->phase == PGS_REQUEST_POSTED && request->overlaps &&
             request->kind == PGS_COLLECTIVE)
        request->queue->overlapping--;
    return step;
}

void pgs_request_give_up(struct pgs_request *request)
{
    struct pgs_task *task = &request->task;
    if (request->phase == PGS_REQUEST_WAITING && task->algorithm->discard)
        task->algorithm->discard(task);
    /* A communicator outlives an error, and the inspection that found it has left all in order. */
    if (request->phase != PGS_REQUEST_WAITING && task->team->control && !pgs_task_abandon(task)) {
        if (request->kind == PGS_COLLECTIVE && task->path != PGS_PATH_SHM)
            task->team->lent_bytes +=
                pgs_buffer_bytes(&request->op.send) + pgs_buffer_bytes(&request->op.recv);
        atomic_fetch_or(&task->team->condition, PGS_TEAM_LENT);
    }
    end(request, PGS_STEP_FAILED);
}

/* Applies a cancellation, or what has happened to the team. True if the request must be given up.
 * A message that the host has is given up only after one more step, which may well finish it. */
static PGS_COLD bool must_give_up(struct pgs_request *request, bool was_stepped)
{
    struct pgs_task *task = &request->task;
    unsigned condition = pgs_team_condition(task->team);
    bool started = request->phase != PGS_REQUEST_WAITING;
    if (request->doomed)
        return true;
    if (request->kind == PGS_RECEIVE)
        task->cancel = condition || request->cancel;
    if (started && (request->kind == PGS_RECEIVE || (request->kind == PGS_SEND && !was_stepped)))
        return false;
    /* Unless the team has failed, later requests need the holder of a ticket to take its turn. */
    if (condition & PGS_TEAM_FAILED || (task->cancel && !request->ticket))
        return !pgs_fail(&task->error, PGS_ERR_CANCELLED, "cancelled");
    if (started && request->kind == PGS_SEND && condition & PGS_TEAM_DESERTED)
        return !pgs_fail(&task->error, PGS_ERR_PEER,
                         "rank %d destroyed the group without receiving tag %d", request->peer,
                         request->tag);
    return false;
}

enum pgs_step pgs_request_step(struct pgs_request *request)
{
    struct pgs_task *task = &request->task;
    bool troubled = pgs_team_condition(task->team) | request->doomed |
                    atomic_load_explicit(&request->cancel, memory_order_relaxed);
    if (PGS_UNLIKELY(troubled) && must_give_up(request, false)) {
        pgs_request_give_up(request);
        return PGS_STEP_FAILED;
    }

    enum pgs_step step;
    uint64_t served = request->served;
    if (request->phase != PGS_REQUEST_WAITING) {
        step = task->algorithm->step(task);
    } else if (take_turn(request)) {
        request->phase = PGS_REQUEST_RUNNING;
        /* The host may call an error handler, which may make another call or never return. */
        if (PGS_UNLIKELY(task->algorithm->blocks))
            pass_turn(request);
        step = task->algorithm->start(task);
    } else {
        step = request->served == served ? PGS_STEP_IDLE : PGS_STEP_MOVED;
    }
    if (pgs_step_is_final(step))
        return end(request, step);

    if (step == PGS_STEP_MOVED) {
        request->inspected_at = 0;
        request->progressed = true;
    }
    if (request->overlaps && task->posted && request->phase == PGS_REQUEST_RUNNING) {
        if (request->kind == PGS_COLLECTIVE)
            request->queue->overlapping++;
        pass_turn(request);
    }
    if (PGS_UNLIKELY(troubled) && must_give_up(request, true)) {
        pgs_request_give_up(request);
        return PGS_STEP_FAILED;
    }
    return step;
}

static void open_books(struct pgs_request *request, uint64_t ticket, enum pgs_request_phase phase)
{
    struct pgs_team *team = request->task.team;
    /* A rank that is alone posts its messages one at a time: see algos/host/receive.c. */
    bool with_sends = request->kind == PGS_RECEIVE && team->facts.size == 1;
    request->queue = &team->queues[with_sends ? PGS_SEND : request->kind];
    request->ticket = ticket;
    request->phase = phase;
    request->progressed = false;
    request->served = 0;
    request->inspected_at = 0;
    atomic_init(&request->cancel, false);
}

PGS_INLINE int64_t start_clock(const struct pgs_request *request)
{
    if (PGS_LIKELY(!pgs_reporting) || !request->call)
        return 0;
    return request->background ? pgs_ticks() : pgs_report_enter(request->call);
}

static void admit(struct pgs_request *request, uint64_t ticket, enum pgs_request_phase phase,
                  int64_t began)
{
    open_books(request, ticket, phase);
    request->began = began;
    atomic_init(&request->state, PGS_REQUEST_CLAIMED);
    if (pgs_request_has_layouts(request)) {
        pgs_layout_retain(request->op.send.type.layout);
        pgs_layout_retain(request->op.recv.type.layout);
    }
}

static __attribute__((noinline)) enum pgs_step take_long_path(struct pgs_request *request,
                                                              uint64_t ticket)
{
    admit(request, ticket, PGS_REQUEST_WAITING, start_clock(request));
    if (ticket && pgs_pace_of_calls.left <= 0)
        pgs_host_keep_pace_of_calls();
    return pgs_request_step(request);
}

static __attribute__((noinline)) enum pgs_step
leave_short_path(struct pgs_request *request, uint64_t ticket, enum pgs_step step, int64_t began)
{
    admit(request, ticket, PGS_REQUEST_RUNNING, began);
    return pgs_step_is_final(step) ? end(request, step) : step;
}

void pgs_request_admit_parked(struct pgs_request *request)
{
    open_books(request, 0, PGS_REQUEST_POSTED);
}

void pgs_request_end_parked(struct pgs_request *request)
{
    pgs_request_admit_parked(request);
    end(request, request->task.error.code ? PGS_STEP_FAILED : PGS_STEP_DONE);
}

static enum pgs_step begin_message(struct pgs_request *request)
{
    if (!pgs_request_may_skip_queue(request))
        return take_long_path(request, 0);
    admit(request, 0, PGS_REQUEST_POSTED, start_clock(request));
    enum pgs_step step = request->task.algorithm->start(&request->task);
    return pgs_step_is_final(step) ? end(request, step) : step;
}

PGS_INLINE enum pgs_step take_short_path(struct pgs_request *request, uint64_t ticket,
                                         int64_t began)
{
    struct pgs_task *task = &request->task;
    struct pgs_queue *queue = &task->team->queues[PGS_COLLECTIVE];
    enum pgs_step step = task->algorithm->start(task);
    if (step == PGS_STEP_IDLE && !(task->team->facts.crowded | pgs_job.crowded) && !task->on_device)
        for (int polls = 0; step == PGS_STEP_IDLE && polls < HOPEFUL_POLLS; polls++)
            step = task->algorithm->step(task);
    if (PGS_UNLIKELY(step != PGS_STEP_DONE))
        return leave_short_path(request, ticket, step, began);
    if (began) {
        request->began = began;
        pgs_request_count(request);
    }
    atomic_store_explicit(&queue->served, ticket, memory_order_release);
    return step;
}

static __attribute__((noinline)) enum pgs_step take_counted_path(struct pgs_request *request,
                                                                 uint64_t ticket)
{
    return take_short_path(request, ticket, start_clock(request));
}

/* A collective in shared memory that finds its queue empty takes the short path: it keeps no books
 * unless it has to wait. */
enum pgs_step pgs_request_begin(struct pgs_request *request)
{
    struct pgs_task *task = &request->task;
    struct pgs_queue *queue = &task->team->queues[PGS_COLLECTIVE];
    if (PGS_UNLIKELY(request->kind != PGS_COLLECTIVE))
        return begin_message(request);

    /* The program orders a team's collectives, so this needs no atomic addition. */
    uint64_t ticket = atomic_load_explicit(&queue->issued, memory_order_relaxed) + 1;
    atomic_store_explicit(&queue->issued, ticket, memory_order_relaxed);
    uint64_t ahead = ticket - 1 - atomic_load_explicit(&queue->served, memory_order_acquire);
    ahead |= (uint64_t)atomic_load_explicit(&queue->overlapping, memory_order_acquire);
    const uint64_t obstacles =
        ahead | (task->path != PGS_PATH_SHM) | request->doomed | pgs_request_has_layouts(request);
    const bool serves_host = pgs_pace_is_due(&pgs_pace_of_calls);
    if (PGS_UNLIKELY(obstacles | pgs_reporting) || PGS_UNLIKELY(serves_host))
        return obstacles || serves_host ? take_long_path(request, ticket)
                                        : take_counted_path(request, ticket);
    return take_short_path(request, ticket, 0);
}

static void look_for_missing(struct pgs_request *request, struct pgs_rank_list *missing)
{
    struct pgs_task *task = &request->task;
    int saved = errno;
    if (request->kind == PGS_COLLECTIVE && request->phase != PGS_REQUEST_WAITING &&
        !request->doomed)
        request->doomed = !pgs_task_inspect(task, missing) ||
                          !pgs_control_may_finish(task->team, request->ticket, &task->error);
    errno = saved;
}

void pgs_request_inspect(struct pgs_request *request, int64_t now)
{
    if (!request->inspected_at)
        request->inspected_at = now;
    if (now - request->inspected_at < INSPECTION_PERIOD)
        return;
    request->inspected_at = now;
    struct pgs_rank_list missing = {0};
    look_for_missing(request, &missing);
}

static void describe_message(const struct pgs_request *request, char *text, size_t capacity)
{
    char peer[32] = "any rank";
    char tag[32] = "any tag";
    if (request->peer != MPI_ANY_SOURCE)
        snprintf(peer, sizeof peer, "rank %d", request->peer);
    if (request->tag != MPI_ANY_TAG)
        snprintf(tag, sizeof tag, "tag %d", request->tag);
    snprintf(text, capacity, "%s to %s %s", peer, request->kind == PGS_RECEIVE ? "send" : "receive",
             tag);
}

void pgs_request_describe_wait(struct pgs_request *request, bool claimed, char *text,
                               size_t capacity, struct pgs_whereabouts *named)
{
    struct pgs_task *task = &request->task;
    struct pgs_rank_list missing = {0};
    if (claimed && task->on_device) {
        snprintf(text, capacity, "the device");
        return;
    }
    if (request->kind != PGS_COLLECTIVE) {
        describe_message(request, text, capacity);
        pgs_whereabouts_add(named, request->peer, pgs_team_world_rank(task->team, request->peer));
        return;
    }
    if (claimed)
        look_for_missing(request, &missing);
    /* Shared memory shows who is missing. On the other paths the members must have been asked. */
    if (task->team->control && (missing.count == 0 || task->path != PGS_PATH_SHM)) {
        missing = (struct pgs_rank_list){0};
        pgs_control_list_absent(task->team, request->ticket, &missing);
    }
    snprintf(text, capacity, "%s", pgs_rank_list_text(&missing));
    pgs_team_locate(task->team, &missing, named);
}
