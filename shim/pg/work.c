#include "shim/pg/work.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "shim/pg/roll.h"
#include "shim/pg/thread.h"

/* Guards the list, the groups' queues and the callbacks. Never held during a step or a callback. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pg_work *_Atomic oldest;
static pg_work *newest;

static _Thread_local int callbacks_running;

void pgs_work_init(pg_work *work, const struct pgs_work_kind *kind, const char *call,
                   pg_group *group, size_t bytes)
{
    *work = (pg_work){
        .kind = kind,
        .call = call,
        .group = group,
        .bytes = bytes,
        .began = pgs_reporting ? pgs_now() : 0,
        .holds_queue = true,
        .state = PGS_WORK_CLAIMED,
        .envelope = {.source = PG_NO_RANK, .tag = -1},
        .references = 1,
    };
}

void pgs_work_release(pg_work *work)
{
    if (atomic_fetch_sub(&work->references, 1) != 1)
        return;
    if (work->listed)
        pgs_group_release(work->group);
    free(work->error);
    free(work);
}

enum pgs_step pgs_work_fail(pg_work *work, pg_status status, const char *format, ...)
{
    char text[PGS_PG_TEXT];
    va_list arguments;
    va_start(arguments, format);
    pgs_pg_describe(text, (struct pgs_caller){work->call, work->group}, format, arguments);
    va_end(arguments);
    free(work->error);
    work->error = strdup(text);
    work->status = status;
    return PGS_STEP_FAILED;
}

enum pgs_step pgs_work_pass_on(pg_work *work, const struct pgs_error *error)
{
    /* A timeout tells the program that the work is pending, which this is not. */
    pg_status status = error->code == PGS_ERR_TIMEOUT ? PG_ERR_PEER : pgs_pg_status_of(error);
    return pgs_work_fail(work, status, "%s", error->text);
}

enum pgs_step pgs_work_fail_with_group(pg_work *work)
{
    return pgs_work_fail(work, PG_ERR_GROUP_FAILED, "the group has failed (%s)",
                         work->group->failure);
}

const char *pgs_work_error_text(const pg_work *work)
{
    if (work->status == PG_OK)
        return "";
    return work->error ? work->error : pg_status_name(work->status);
}

pg_status pgs_work_outcome(const pg_work *work)
{
    if (PGS_UNLIKELY(work->status != PG_OK))
        pgs_pg_set_last_error(pgs_work_error_text(work));
    return work->status;
}

static void set_state(pg_work *work, enum pgs_work_state state)
{
    atomic_store_explicit(&work->state, state, memory_order_release);
}

static bool try_claim(pg_work *work)
{
    enum pgs_work_state expected = PGS_WORK_FREE;
    return atomic_load_explicit(&work->state, memory_order_relaxed) == PGS_WORK_FREE &&
           atomic_compare_exchange_strong(&work->state, &expected, PGS_WORK_CLAIMED);
}

/* With the lock held. */
static void enlist(pg_work *work, bool started)
{
    pg_group *group = work->group;
    enum pgs_queue queue = work->kind->queue;
    work->listed = true;
    atomic_store_explicit(&work->references, 2, memory_order_relaxed);
    group->references++;
    group->pending[queue]++;
    work->previous = newest;
    if (newest)
        newest->next = work;
    else
        oldest = work;
    newest = work;

    pg_work *ahead = group->last[queue];
    /* Two threads may each start a transfer in an empty queue; they have no order to keep. */
    work->in_queue = work->holds_queue && !(started && ahead);
    if (work->in_queue) {
        if (ahead)
            ahead->follower = work;
        atomic_store_explicit(&group->last[queue], work, memory_order_release);
    }
    set_state(work, work->in_queue && ahead ? PGS_WORK_QUEUED : PGS_WORK_FREE);
}

void pgs_work_submit(pg_work *work)
{
    pg_group *group = work->group;
    bool first = !atomic_load_explicit(&group->last[work->kind->queue], memory_order_acquire);
    if (first && pgs_step_is_final(work->kind->step(work))) {
        set_state(work, PGS_WORK_DONE);
        return;
    }
    pthread_mutex_lock(&lock);
    enlist(work, first);
    pthread_mutex_unlock(&lock);
    pgs_thread_notify(work->bytes);
}

/* With the lock held. */
static void leave_queue(pg_work *work)
{
    work->in_queue = false;
    if (work->follower)
        set_state(work->follower, PGS_WORK_FREE);
    else
        atomic_store_explicit(&work->group->last[work->kind->queue], NULL, memory_order_release);
}

/* With the lock held. */
static void delist(pg_work *work)
{
    if (work->previous)
        work->previous->next = work->next;
    else
        atomic_store_explicit(&oldest, work->next, memory_order_relaxed);
    if (work->next)
        work->next->previous = work->previous;
    else
        newest = work->previous;
    if (!work->gate_in_use && work->gate.word && pgs_gpu_possible())
        pgs_gate_open(&work->gate);
    if (work->callback) {
        work->finisher = pthread_self();
        work->group->callbacks++;
    }
    /* The count first: whoever sees the work done finds the group idle. */
    work->group->pending[work->kind->queue]--;
    set_state(work, work->callback ? PGS_WORK_FINISHED : PGS_WORK_DONE);
}

/* With the lock held, after a step. Ended work leaves the list, and must go to `conclude`. */
static void account(pg_work *work, enum pgs_step step)
{
    bool ended = pgs_step_is_final(step);
    if (work->in_queue && (ended || !work->holds_queue))
        leave_queue(work);
    if (ended)
        delist(work);
    else
        set_state(work, PGS_WORK_FREE);
}

static void run_callback(pg_work *work, pg_work_callback *callback, void *context)
{
    callbacks_running++;
    callback(work, work->status, context);
    callbacks_running--;
}

/* Runs the callback, and drops the list's reference. */
static void conclude(pg_work *work)
{
    if (atomic_load_explicit(&work->state, memory_order_relaxed) == PGS_WORK_FINISHED) {
        run_callback(work, work->callback, work->context);
        set_state(work, PGS_WORK_DONE);
        work->group->callbacks--;
    }
    pgs_work_release(work);
}

bool pgs_work_advance(pg_work *work)
{
    if (!try_claim(work)) {
        enum pgs_work_state state = atomic_load_explicit(&work->state, memory_order_relaxed);
        if (state == PGS_WORK_QUEUED && pgs_work_advance_all())
            return true;
        /* The thread that has the claim may be waiting for this very core. */
        if (state != PGS_WORK_DONE && (state != PGS_WORK_QUEUED || pgs_thread_is_stepping()))
            sched_yield();
        return false;
    }
    enum pgs_step step = work->kind->step(work);
    if (!pgs_step_is_final(step) && (work->holds_queue || !work->in_queue)) {
        set_state(work, PGS_WORK_FREE);
        return step == PGS_STEP_MOVED;
    }
    pthread_mutex_lock(&lock);
    account(work, step);
    pthread_mutex_unlock(&lock);
    if (pgs_step_is_final(step))
        conclude(work);
    return true;
}

bool pgs_work_advance_all(void)
{
    if (!atomic_load_explicit(&oldest, memory_order_relaxed))
        return false;
    bool moved = false;
    pg_work *ended = NULL;
    pg_work **last_ended = &ended;

    /* Only its claimant takes work off the list, so a claim keeps the place while unlocked. */
    pthread_mutex_lock(&lock);
    for (pg_work *work = oldest, *next; work; work = next) {
        if (!try_claim(work)) {
            next = work->next;
            continue;
        }
        pthread_mutex_unlock(&lock);
        enum pgs_step step = work->kind->step(work);
        moved |= step != PGS_STEP_IDLE;
        pthread_mutex_lock(&lock);
        next = work->next;
        account(work, step);
        if (pgs_step_is_final(step)) {
            work->next = NULL;
            *last_ended = work;
            last_ended = &work->next;
        }
    }
    pthread_mutex_unlock(&lock);

    /* Callbacks come last, with nothing claimed, so that they may wait for other work. */
    while (ended) {
        pg_work *next = ended->next;
        conclude(ended);
        ended = next;
    }
    return moved;
}

bool pgs_work_sweep(void)
{
    pgs_roll_serve_lazily();
    return pgs_work_advance_all();
}

bool pgs_work_claim(pg_work *work)
{
    while (!try_claim(work)) {
        enum pgs_work_state state = work->state;
        if (state != PGS_WORK_FREE && state != PGS_WORK_CLAIMED)
            return false;
        sched_yield();
    }
    return true;
}

void pgs_work_unclaim(pg_work *work)
{
    set_state(work, PGS_WORK_FREE);
}

bool pgs_work_any_pending(void)
{
    return oldest != NULL;
}

bool pgs_work_in_callback(void)
{
    return callbacks_running > 0;
}

static bool has_ended(const pg_work *work)
{
    return work->state >= PGS_WORK_FINISHED;
}

bool pgs_work_set_callback(pg_work *work, pg_work_callback *callback, void *context)
{
    pthread_mutex_lock(&lock);
    bool vacant = !work->callback;
    bool ended = has_ended(work);
    if (vacant) {
        work->callback = callback;
        work->context = context;
    }
    pthread_mutex_unlock(&lock);
    if (vacant && ended) {
        work->references++; /* the callback may free the handle */
        run_callback(work, callback, context);
        pgs_work_release(work);
    }
    return vacant;
}

/* The driver may block while it queues the hold, so `lock` is not held meanwhile; if the work ends
 * just then, opening the gate falls to this thread. */
bool pgs_work_hold_stream(pg_work *work, void *stream)
{
    static pthread_mutex_t one_holder = PTHREAD_MUTEX_INITIALIZER;
    if (!pgs_gpu_possible())
        return false;
    pthread_mutex_lock(&one_holder);
    pthread_mutex_lock(&lock);
    bool held = !has_ended(work);
    work->gate_in_use = held;
    pthread_mutex_unlock(&lock);
    if (held) {
        held = pgs_gate_hold(&work->gate, stream);
        pthread_mutex_lock(&lock);
        work->gate_in_use = false;
        if (has_ended(work) && work->gate.word)
            pgs_gate_open(&work->gate);
        pthread_mutex_unlock(&lock);
    }
    pthread_mutex_unlock(&one_holder);
    return held;
}
