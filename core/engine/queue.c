#include "core/engine/queue.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/parts.h"
#include "core/engine/transport.h"
#include "core/host/job.h"

/* Guards the list, the lines and the callbacks. Never held during a step or a callback, and taken
 * after pgs_lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pgs_request *_Atomic oldest;
static struct pgs_request *newest;

static _Thread_local int callbacks_running;

struct pgs_request *pgs_request_new(size_t size, const struct pgs_request *described)
{
    struct pgs_team *team = described->task.team;
    const size_t array_bytes = pgs_op_array_bytes(&described->op);
    struct pgs_request *request = malloc(size + array_bytes);
    if (!request)
        return NULL;
    pgs_request_init(request, team, described->kind, described->call);
    request->op = described->op;
    if (array_bytes)
        pgs_op_keep_arrays(&request->op, (int64_t *)((char *)request + size));
    atomic_init(&request->references, 1);
    request->listed = request->forsaken = false;
    request->number = 0;
    atomic_init(&request->state, PGS_REQUEST_CLAIMED);
    return request;
}

struct pgs_request *pgs_request_new_local(const struct pgs_algorithm *algorithm)
{
    static struct pgs_team no_team = {.references = 1};
    struct pgs_request described = {.kind = PGS_SEND, .task.team = &no_team};
    struct pgs_request *request = pgs_request_new(sizeof *request, &described);
    if (request) {
        pgs_task_assign(&request->task, algorithm);
        request->task.posted = true;
    }
    return request;
}

void pgs_request_retain(struct pgs_request *request)
{
    request->references++;
}

static bool is_parked(const struct pgs_request *request)
{
    return atomic_load_explicit(&request->state, memory_order_acquire) == PGS_REQUEST_PARKED;
}

/* False if the transport has just ended the request, or listed it. */
static bool forsake(struct pgs_request *request)
{
    pgs_lock();
    bool parked = request->forsaken = is_parked(request);
    pgs_unlock();
    return parked;
}

void pgs_request_release(struct pgs_request *request)
{
    if (PGS_UNLIKELY(is_parked(request)) && forsake(request))
        return;
    if (atomic_load_explicit(&request->references, memory_order_acquire) != 1 &&
        atomic_fetch_sub(&request->references, 1) != 1)
        return;
    if (request->listed)
        pgs_team_release(request->task.team);
    if (request->number)
        pgs_request_return(request);
    else
        free(request);
}

static void set_state(struct pgs_request *request, enum pgs_request_state state)
{
    atomic_store_explicit(&request->state, state, memory_order_release);
}

static bool try_claim(struct pgs_request *request)
{
    enum pgs_request_state expected = PGS_REQUEST_UNCLAIMED;
    return atomic_load_explicit(&request->state, memory_order_relaxed) == expected &&
           atomic_compare_exchange_strong(&request->state, &expected, PGS_REQUEST_CLAIMED);
}

/* This and the next three need the lock. */
static void enlist(struct pgs_request *request)
{
    request->previous = newest;
    request->next = NULL;
    if (newest)
        newest->next = request;
    else
        oldest = request;
    newest = request;
    set_state(request, PGS_REQUEST_UNCLAIMED);
}

static void delist(struct pgs_request *request)
{
    if (request->previous)
        request->previous->next = request->next;
    else
        atomic_store_explicit(&oldest, request->next, memory_order_relaxed);
    if (request->next)
        request->next->previous = request->previous;
    else
        newest = request->previous;
    if (request->callback) {
        request->finisher = pthread_self();
        request->task.team->callbacks++;
    }
    /* The count first: whoever sees the request done finds its queue idle. */
    request->queue->pending--;
    set_state(request, request->callback ? PGS_REQUEST_ENDED : PGS_REQUEST_DONE);
}

static void stand_in_line(struct pgs_request *request)
{
    struct pgs_queue *queue = request->queue;
    if (!request->ticket)
        request->ticket = ++queue->issued;
    request->in_line = true;
    if (queue->last) {
        queue->last->follower = request;
        set_state(request, PGS_REQUEST_QUEUED);
    } else {
        enlist(request);
    }
    queue->last = request;
}

/* After a step. Returns the next in the list. A request that has ended must go to `conclude`. */
static struct pgs_request *account(struct pgs_request *request, enum pgs_step step)
{
    bool ended = pgs_step_is_final(step);
    if (request->in_line && (ended || request->phase != PGS_REQUEST_WAITING)) {
        request->in_line = false;
        if (request->follower)
            enlist(request->follower);
        else
            request->queue->last = NULL;
    }
    struct pgs_request *next = request->next;
    if (ended)
        delist(request);
    else
        set_state(request, PGS_REQUEST_UNCLAIMED);
    return next;
}

static void keep_pending(struct pgs_request *request)
{
    request->listed = true;
    request->in_line = false;
    request->follower = NULL;
    request->callback = NULL;
    atomic_store_explicit(&request->references, request->forsaken ? 1 : 2, memory_order_relaxed);
    request->task.team->references++;
    pthread_mutex_lock(&lock);
    request->queue->pending++;
    if (request->phase == PGS_REQUEST_WAITING)
        stand_in_line(request);
    else
        enlist(request);
    pthread_mutex_unlock(&lock);
}

bool pgs_request_submit(struct pgs_request *request)
{
    request->background = true;
    bool pending = !pgs_step_is_final(pgs_request_begin(request));
    if (pending)
        keep_pending(request);
    else
        set_state(request, PGS_REQUEST_DONE);
    return pending;
}

void pgs_task_unpark(struct pgs_task *task)
{
    if (!task->parked)
        return;
    task->parked = false;
    pgs_request_admit_parked(pgs_request_of(task));
    keep_pending(pgs_request_of(task));
}

void pgs_request_unpark(struct pgs_request *request)
{
    if (!is_parked(request))
        return;
    pgs_lock();
    pgs_task_unpark(&request->task);
    pgs_unlock();
}

void pgs_task_finish_with_care(struct pgs_task *task)
{
    if (task->is_part) {
        pgs_part_finish(pgs_request_of(task));
        return;
    }
    if (PGS_UNLIKELY(task->parked && pgs_request_of(task)->began))
        pgs_task_unpark(task); /* the report calls MPI, so a step must end this one */
    if (!task->parked) {
        atomic_store_explicit(&task->finished, true, memory_order_release);
        return;
    }
    struct pgs_request *request = pgs_request_of(task);
    task->parked = false;
    pgs_request_end_parked(request);
    if (PGS_UNLIKELY(request->forsaken))
        pgs_request_put_back(request);
    else
        set_state(request, PGS_REQUEST_DONE);
}

static void run_callback(struct pgs_request *request)
{
    callbacks_running++;
    request->callback(request);
    callbacks_running--;
}

/* Runs the callback, and drops the list's reference. */
static void conclude(struct pgs_request *request)
{
    if (atomic_load_explicit(&request->state, memory_order_relaxed) == PGS_REQUEST_ENDED) {
        run_callback(request);
        set_state(request, PGS_REQUEST_DONE);
        request->task.team->callbacks--;
        pgs_job.callbacks--;
    }
    pgs_request_release(request);
}

bool pgs_request_advance(struct pgs_request *request)
{
    if (!try_claim(request)) {
        enum pgs_request_state state = atomic_load_explicit(&request->state, memory_order_relaxed);
        if (state == PGS_REQUEST_PARKED)
            return pgs_transport_poll();
        if (state == PGS_REQUEST_QUEUED)
            return pgs_requests_advance(0);
        if (state != PGS_REQUEST_DONE)
            sched_yield(); /* the thread that has it may be waiting for this very core */
        return false;
    }
    bool waited = request->phase == PGS_REQUEST_WAITING;
    enum pgs_step step = pgs_request_step(request);
    if (!pgs_step_is_final(step) && waited == (request->phase == PGS_REQUEST_WAITING)) {
        if (PGS_UNLIKELY(pgs_reporting) && step == PGS_STEP_IDLE)
            pgs_request_blame(request);
        set_state(request, PGS_REQUEST_UNCLAIMED);
        return (waited && pgs_requests_advance(0)) || step == PGS_STEP_MOVED;
    }
    pthread_mutex_lock(&lock);
    account(request, step);
    pthread_mutex_unlock(&lock);
    if (pgs_step_is_final(step))
        conclude(request);
    return true;
}

bool pgs_requests_advance(int64_t now)
{
    if (!pgs_requests_pending())
        return false;
    bool moved = false;
    struct pgs_request *ended = NULL;
    struct pgs_request **last_ended = &ended;

    /* Only its claimant takes a request off the list, so a claim keeps the place while unlocked. */
    pthread_mutex_lock(&lock);
    for (struct pgs_request *request = oldest, *next; request; request = next) {
        if (!try_claim(request)) {
            next = request->next;
            continue;
        }
        pthread_mutex_unlock(&lock);
        enum pgs_step step = pgs_request_step(request);
        if (step == PGS_STEP_IDLE && now)
            pgs_request_inspect(request, now);
        moved |= step != PGS_STEP_IDLE;
        pthread_mutex_lock(&lock);
        next = account(request, step);
        if (pgs_step_is_final(step)) {
            request->next = NULL;
            *last_ended = request;
            last_ended = &request->next;
        }
    }
    pthread_mutex_unlock(&lock);

    /* Callbacks come last, with nothing claimed, so that they may wait for other requests. */
    while (ended) {
        struct pgs_request *next = ended->next;
        conclude(ended);
        ended = next;
    }
    return moved;
}

bool pgs_requests_pending(void)
{
    return oldest != NULL;
}

bool pgs_request_claim(struct pgs_request *request)
{
    pgs_request_unpark(request);
    while (!try_claim(request)) {
        enum pgs_request_state state = request->state;
        if (state != PGS_REQUEST_UNCLAIMED && state != PGS_REQUEST_CLAIMED)
            return false;
        sched_yield();
    }
    return true;
}

void pgs_request_unclaim(struct pgs_request *request)
{
    set_state(request, PGS_REQUEST_UNCLAIMED);
}

void pgs_request_cancel(struct pgs_request *request)
{
    pgs_request_unpark(request);
    request->cancel = true; /* enough for a receive that is still queued */
    while (pgs_request_claim(request)) {
        bool told = request->task.cancel;
        pgs_request_unclaim(request);
        if (told)
            return;
        pgs_request_advance(request);
    }
}

/* A callback that posts its next receive may find that done already, and so on for thousands of
 * messages. Beyond this depth, the next callback waits until the one that set it has returned. */
#define MOST_CHAINED_CALLBACKS 32

/* Drops a reference afterwards. */
static void run_callback_of_ended(struct pgs_request *request)
{
    static _Thread_local int depth;
    static _Thread_local struct pgs_request *first, *last; /* linked by `follower` */
    request->follower = NULL;
    *(first ? &last->follower : &first) = request;
    last = request;
    if (depth == MOST_CHAINED_CALLBACKS)
        return;
    for (depth++; (request = first);) {
        first = request->follower;
        run_callback(request);
        pgs_request_release(request);
    }
    depth--;
}

void pgs_request_set_callback(struct pgs_request *request, void (*callback)(struct pgs_request *))
{
    pgs_request_unpark(request);
    pthread_mutex_lock(&lock);
    bool ended = pgs_request_has_ended(request);
    request->callback = callback;
    pgs_job.callbacks += !ended;
    pthread_mutex_unlock(&lock);
    if (!ended)
        return;
    pgs_request_retain(request); /* the callback may free the handle */
    run_callback_of_ended(request);
}

bool pgs_in_callback(void)
{
    return callbacks_running > 0;
}
