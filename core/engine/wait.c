#include "core/engine/wait.h"

#include "core/engine/control.h"
#include "core/engine/hook.h"
#include "core/engine/queue.h"
#include "core/engine/stopwatch.h"
#include "core/engine/transport.h"
#include "core/host/job.h"
#include "core/report/lateness.h"

#define SPINS 256

/* A pause can take as long as a cache line needs to arrive, so the first polls go without. */
#define EAGER_SPINS 32

/* When crowded, the first few yields take the place of spinning, and leave the host alone too. */
#define TURNS_WITHOUT_HOST 4

/* Spinning reads no clock, so a shorter limit does without. */
#define SHORTEST_SPUN_LIMIT PGS_MILLISECOND

/* The innermost blocking request that this thread is in. Only its own thread steps one, also from
 * the wait of a callback that runs meanwhile. */
static PGS_THREAD_LOCAL struct pgs_request *blocking;

static atomic_int waiting_callers;

/* A caller may wait in slices, as Python does to look for signals. A wait that begins so soon after
 * one has expired goes on where that left off, and does not spin and yield all over again. A nap
 * would overrun a short slice by too much. */
#define SHORTEST_SLICE (4 * PGS_MILLISECOND)
#define NEXT_SLICE_WITHIN PGS_MILLISECOND
static PGS_THREAD_LOCAL struct pgs_backoff expired;

PGS_INLINE enum pgs_step step_blocking(struct pgs_request *request)
{
    enum pgs_request_state state = atomic_load_explicit(&request->state, memory_order_relaxed);
    if (state != PGS_REQUEST_UNCLAIMED)
        return state == PGS_REQUEST_DONE ? PGS_STEP_DONE : PGS_STEP_IDLE;
    atomic_store_explicit(&request->state, PGS_REQUEST_CLAIMED, memory_order_relaxed);
    enum pgs_step step = pgs_request_step(request);
    if (step == PGS_STEP_IDLE && PGS_UNLIKELY(pgs_reporting) && request == blocking)
        pgs_request_blame(request);
    state = pgs_step_is_final(step) ? PGS_REQUEST_DONE : PGS_REQUEST_UNCLAIMED;
    atomic_store_explicit(&request->state, state, memory_order_relaxed);
    return step;
}

static bool advance_all(int64_t now)
{
    const struct pgs_transport *transport = pgs_transport;
    bool moved = transport && transport->poll();
    if (transport)
        transport->inspect(now);
    for (struct pgs_request *request = blocking; request; request = request->next) {
        if (request->state != PGS_REQUEST_UNCLAIMED)
            continue;
        enum pgs_step step = step_blocking(request);
        if (step == PGS_STEP_IDLE)
            pgs_request_inspect(request, now);
        moved |= step != PGS_STEP_IDLE;
    }
    pgs_control_serve_when_due(now);
    return pgs_requests_advance(now) || moved;
}

bool pgs_advance_all(void)
{
    return (blocking || pgs_transport || pgs_control_is_open() || pgs_requests_pending()) &&
           advance_all(pgs_now());
}

static void pause_politely(struct pgs_backoff *backoff)
{
    pgs_back_off(backoff, true);
    if (pgs_reporting)
        pgs_lateness_after_pause();
}

static void resume_expired(struct pgs_backoff *backoff, int64_t now)
{
    if (now - expired.left_at < NEXT_SLICE_WITHIN)
        *backoff = (struct pgs_backoff){.busy_at = expired.busy_at, .left_at = now};
    expired.left_at = 0;
}

/* Inlined where `poll` is known, which keeps a small collective's polls close together. */
PGS_INLINE bool wait_loop(pgs_poll *poll, pgs_list_needs *list, void *context, int64_t limit)
{
    const bool spins =
        !pgs_job.crowded && !pgs_thread_is_background && limit >= SHORTEST_SPUN_LIMIT;
    const bool skips_host = pgs_job.crowded && limit == PGS_FOREVER && !pgs_expects_one_sided;
    unsigned idle_turns = 0;
    struct pgs_backoff backoff = {0};
    struct pgs_stopwatch stopwatch = {0};
    for (int polls = 0;;) {
        enum pgs_step step = poll(context);
        if (pgs_step_is_final(step))
            break;
        if (step == PGS_STEP_MOVED) {
            backoff = (struct pgs_backoff){0};
            polls = 0;
            if (limit == PGS_FOREVER)
                continue;
        } else if (spins && polls < SPINS) {
            if (++polls > EAGER_SPINS)
                pgs_pause_cpu();
            continue;
        }
        int64_t now = backoff.left_at ? backoff.left_at : pgs_now();
        if (!stopwatch.began && limit >= SHORTEST_SLICE && limit != PGS_FOREVER &&
            step == PGS_STEP_IDLE)
            resume_expired(&backoff, now);
        const int64_t waited = pgs_stopwatch_read(&stopwatch, now);
        if (list)
            pgs_needs_show(list, context, waited, now);
        if (step == PGS_STEP_IDLE) {
            bool moved = advance_all(now);
            if (!skips_host || ++idle_turns > TURNS_WITHOUT_HOST)
                pgs_host_progress();
            if (moved || limit <= 0)
                backoff.left_at = 0;
            else
                pause_politely(&backoff);
        }
        if (waited >= limit) {
            expired = backoff;
            if (!pgs_step_is_final(poll(context)))
                return false;
            break;
        }
    }
    pgs_needs_met();
    return true;
}

bool pgs_wait_for_peers(pgs_poll *poll, pgs_list_needs *list, void *context, int64_t limit)
{
    return wait_loop(poll, list, context, limit);
}

/* Off shared memory, a timeout can name the missing ranks only if they were asked at half-time. */
static bool wait_and_ask(pgs_poll *poll, pgs_list_needs *list, void *context, int64_t limit,
                         struct pgs_request *const *awaited)
{
    if (limit == PGS_FOREVER || limit < SHORTEST_SPUN_LIMIT)
        return pgs_wait_for_peers(poll, list, context, limit);
    if (pgs_wait_for_peers(poll, list, context, limit / 2))
        return true;
    struct pgs_request *request = *awaited;
    if (!pgs_request_has_ended(request) && request->kind == PGS_COLLECTIVE)
        pgs_control_ask_absent(request->task.team, request->ticket, limit);
    return pgs_wait_for_peers(poll, list, context, limit - limit / 2);
}

void pgs_request_explain_wait(struct pgs_request *request, int64_t waited, char *text,
                              size_t capacity)
{
    const struct pgs_transport *transport = pgs_transport;
    FILE *stream =
        transport && waited >= SHORTEST_SPUN_LIMIT ? fmemopen(text, capacity - 1, "w") : NULL;
    text[0] = text[capacity - 1] = '\0';
    if (stream) {
        transport->explain(&request->task, stream);
        fclose(stream);
    }
}

/* ---- Blocking requests ---- */

static enum pgs_step poll_blocking(void *request)
{
    return step_blocking(request);
}

static void list_needs_of_blocking(void *request, struct pgs_needs *needs)
{
    pgs_request_list_needs(request, needs);
}

/* Ends the wait at any progress, so that the next one has the whole limit. */
static enum pgs_step poll_for_progress(void *context)
{
    struct pgs_request *request = context;
    bool moved_between_polls = request->progressed;
    enum pgs_step step = step_blocking(request);
    request->progressed = false;
    return step == PGS_STEP_IDLE && !moved_between_polls ? step : PGS_STEP_DONE;
}

bool pgs_request_resume(struct pgs_request *request, int64_t limit)
{
    bool in_time = true;
    bool behind_others = request->phase == PGS_REQUEST_WAITING;
    request->next = blocking;
    atomic_store_explicit(&request->state, PGS_REQUEST_UNCLAIMED, memory_order_relaxed);
    blocking = request;
    if (behind_others)
        waiting_callers++;
    if (limit == PGS_FOREVER)
        wait_loop(poll_blocking, list_needs_of_blocking, request, PGS_FOREVER);
    else
        while (in_time && !pgs_request_has_ended(request))
            in_time =
                wait_and_ask(poll_for_progress, list_needs_of_blocking, request, limit, &request);
    if (behind_others)
        waiting_callers--;
    blocking = request->next;
    return in_time;
}

void pgs_request_expire(struct pgs_request *request, int64_t limit)
{
    char awaited[PGS_ERROR_TEXT], circumstances[PGS_ERROR_TEXT];
    struct pgs_error *error = &request->task.error;
    struct pgs_whereabouts named = {0};
    pgs_request_describe_wait(request, true, awaited, sizeof awaited, &named);
    pgs_request_explain_wait(request, limit, circumstances, sizeof circumstances);
    if (request->kind == PGS_RECEIVE) {
        request->cancel = true;
        pgs_request_resume(request, PGS_FOREVER);
        if (error->code != PGS_ERR_CANCELLED)
            return;
    }
    if (!request->doomed)
        pgs_fail(error, PGS_ERR_TIMEOUT, "timed out after %g s waiting for %s%s%s",
                 (double)limit / 1e9, awaited, pgs_whereabouts_text(&named), circumstances);
    if (request->kind == PGS_RECEIVE)
        pgs_name_the_caller(error->text, request->call, request->task.team, error->text);
    else
        pgs_request_give_up(request);
}

/* ---- Asynchronous requests ---- */

struct requests {
    struct pgs_request *const *all;
    size_t count, index;
    struct pgs_request *awaited; /* one that is not done */
    bool any_will_do;
    bool insists; /* the wait is not so short as to be a poll */
    unsigned idle_polls;
};

#define IDLE_POLLS_PER_LOOK 32 /* at the clock */
#define INSISTING_PERIOD (100 * PGS_MILLISECOND)

static struct pgs_task *task_at(const void *requests, size_t index)
{
    struct pgs_request *request = ((struct pgs_request *const *)requests)[index];
    return request ? &request->task : NULL;
}

/* The period is the thread's, so that it spans the slices of a wait. */
static enum pgs_step insist_when_due(struct requests *requests, size_t first, size_t count)
{
    static _Thread_local int64_t due;
    if (!requests->insists || ++requests->idle_polls % IDLE_POLLS_PER_LOOK != 0)
        return PGS_STEP_IDLE;
    const struct pgs_transport *transport = pgs_transport;
    const int64_t now = pgs_now();
    if (transport && now >= due) {
        due = now + INSISTING_PERIOD;
        transport->insist(&(struct pgs_any_of){task_at, requests->all + first, count});
    }
    return PGS_STEP_IDLE;
}

static enum pgs_step poll_all(void *context)
{
    struct requests *requests = context;
    bool moved = false;
    for (; requests->index < requests->count; requests->index++) {
        struct pgs_request *request = requests->all[requests->index];
        if (!request || pgs_request_is_done(request))
            continue;
        requests->awaited = request;
        moved |= pgs_request_advance(request);
        if (!pgs_request_is_done(request))
            return moved ? PGS_STEP_MOVED : insist_when_due(requests, requests->index, 1);
    }
    return PGS_STEP_DONE;
}

static void list_needs_of_all(void *context, struct pgs_needs *needs)
{
    const struct requests *requests = context;
    const size_t end = pgs_min(requests->count, requests->index + PGS_MOST_ASKED);
    for (size_t i = requests->index; i < end; i++) {
        struct pgs_request *request = requests->all[i];
        if (request && request->state == PGS_REQUEST_PARKED) {
            pgs_request_list_needs(request, needs);
        } else if (request && pgs_request_claim(request)) {
            pgs_request_list_needs(request, needs);
            pgs_request_unclaim(request);
        }
    }
}

static bool find_done(struct requests *requests)
{
    for (requests->index = 0; requests->index < requests->count; requests->index++) {
        struct pgs_request *request = requests->all[requests->index];
        if (request && pgs_request_is_done(request))
            return true;
        if (!requests->awaited)
            requests->awaited = request;
    }
    return !requests->awaited;
}

static enum pgs_step poll_any(void *context)
{
    struct requests *requests = context;
    if (find_done(requests))
        return PGS_STEP_DONE;
    if (!pgs_requests_advance(0) && !pgs_transport_poll())
        return insist_when_due(requests, 0, requests->count);
    return find_done(requests) ? PGS_STEP_DONE : PGS_STEP_MOVED;
}

static size_t wait_for_requests(struct requests requests, int64_t limit)
{
    const int64_t began =
        pgs_reporting && !pgs_tally_in_call() ? pgs_report_enter(PGS_WORK_WAIT) : 0;
    atomic_fetch_add_explicit(&waiting_callers, 1, memory_order_relaxed);
    requests.insists = limit >= SHORTEST_SPUN_LIMIT;
    if (requests.any_will_do)
        wait_and_ask(poll_any, NULL, &requests, limit, &requests.awaited);
    else
        wait_and_ask(poll_all, list_needs_of_all, &requests, limit, &requests.awaited);
    atomic_fetch_sub_explicit(&waiting_callers, 1, memory_order_relaxed);
    if (began)
        pgs_count_wait(requests.awaited, began);
    return requests.index;
}

size_t pgs_requests_wait_any(struct pgs_request *const *requests, size_t count, int64_t limit)
{
    return wait_for_requests(
        (struct requests){.all = requests, .count = count, .any_will_do = true}, limit);
}

size_t pgs_requests_wait_all(struct pgs_request *const *requests, size_t count, int64_t limit)
{
    return wait_for_requests((struct requests){.all = requests, .count = count}, limit);
}

static enum pgs_step poll_posted(void *context)
{
    struct pgs_request *request = context;
    if (pgs_request_has_ended(request) || request->queue->served >= request->ticket)
        return PGS_STEP_DONE;
    return pgs_request_advance(request) ? PGS_STEP_MOVED : PGS_STEP_IDLE;
}

void pgs_request_wait_posted(struct pgs_request *request)
{
    pgs_wait(poll_posted, request, PGS_FOREVER);
}

bool pgs_caller_is_waiting(void)
{
    return waiting_callers > 0;
}
