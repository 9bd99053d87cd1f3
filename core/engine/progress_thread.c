/* The thread often shares a core with the program, so it runs only while it is of use:
 *
 *     requests are pending     wait for them like any caller, but never spin
 *     a caller is waiting      nap
 *     nothing is pending       nap once, so that a run of small calls wakes nobody; park
 *     a peer has woken it      help the transport, and park again
 */
#include "core/engine/progress_thread.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/engine/backoff.h"
#include "core/engine/lock.h"
#include "core/engine/queue.h"
#include "core/engine/transport.h"
#include "core/engine/wait.h"
#include "core/machine/thread.h"

#define WORTH_A_WAKE_UP (2 * PGS_MIB) /* takes long enough to hide the system call */

enum rest {
    AWAKE,
    NAPPING,
    PARKED
};

static pthread_t thread;
static pid_t owner;        /* a forked child has no thread */
static atomic_uint duties; /* 0 when there is no thread; changed only while there is none */
static atomic_bool stopping;
static atomic_bool notified; /* since the thread last looked */
static atomic_int own_rest;
static atomic_int *rest = &own_rest; /* enum rest; the futex word */

static void sleep_as(enum rest kind)
{
    struct timespec limit = {0, PGS_MILLISECOND};
    /* Sequentially consistent, like the listing and the load in pgs_progress_thread_notify: either
     * this thread sees the work, or its submitter sees that the thread is parked. */
    *rest = kind;
    bool has_work = duties & PGS_DUTY_REQUESTS && pgs_requests_pending();
    if (!stopping && (kind == NAPPING || !has_work))
        syscall(SYS_futex, rest, FUTEX_WAIT, kind, kind == PARKED ? NULL : &limit);
    *rest = AWAKE;
}

void pgs_progress_thread_sleep_on(atomic_int *word)
{
    rest = word ? word : &own_rest;
}

void pgs_progress_thread_wake(atomic_int *word)
{
    if (atomic_exchange(word, AWAKE) != AWAKE)
        syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

static enum pgs_step poll_demand(void *unused)
{
    (void)unused;
    if (stopping || pgs_caller_is_waiting() || !pgs_requests_pending())
        return PGS_STEP_DONE;
    return atomic_exchange(&notified, false) ? PGS_STEP_MOVED : PGS_STEP_IDLE;
}

static void *run(void *unused)
{
    const bool advances_requests = duties & PGS_DUTY_REQUESTS;
    pgs_thread_is_background = true;
    pgs_thread_vouch_for_itself();
    if (duties & PGS_DUTY_TRANSPORT)
        pgs_lock_allow_bias();
    while (!stopping) {
        const struct pgs_transport *transport = pgs_transport;
        bool in_demand =
            advances_requests && (atomic_exchange(&notified, false) || pgs_requests_pending());
        if (transport && !pgs_caller_is_waiting())
            transport->help();
        if (advances_requests)
            pgs_wait(poll_demand, NULL, PGS_FOREVER);
        sleep_as(in_demand ? NAPPING : PARKED);
    }
    return unused;
}

void pgs_progress_thread_notify(size_t bytes)
{
    if (!pgs_progress_thread_has(PGS_DUTY_REQUESTS))
        return;
    atomic_store_explicit(&notified, true, memory_order_relaxed);
    if (*rest == PARKED || bytes >= WORTH_A_WAKE_UP)
        pgs_progress_thread_wake(rest);
}

bool pgs_progress_thread_has(enum pgs_duty duty)
{
    return duties & duty;
}

/* A program that exits without pg_finalize must not have the thread inside an MPI library whose
 * destructors run. The wait is bounded: the exit may come from inside the host, lock in hand. */
static void stop_at_exit(void)
{
    if (!duties || getpid() != owner)
        return;
    stopping = true;
    pgs_progress_thread_wake(rest);
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    if (pthread_timedjoin_np(thread, NULL, &limit) == 0)
        duties = 0;
}

/* Replaces the thread by one with these duties, or by none. Returns what pthread_create does. */
static int restart(unsigned wanted)
{
    if (duties) {
        stopping = true;
        pgs_progress_thread_wake(rest);
        pthread_join(thread, NULL);
    }
    stopping = false;
    duties = wanted;
    if (!wanted)
        return 0;
    int failure = pgs_thread_start(&thread, run, NULL,
                                   wanted & PGS_DUTY_REQUESTS ? "pgshim" : "pgshim-messages");
    if (failure) {
        duties = 0;
        return failure;
    }
    if (!owner)
        atexit(stop_at_exit);
    owner = getpid();
    return 0;
}

bool pgs_progress_thread_add(enum pgs_duty duty, struct pgs_error *error)
{
    int failure = restart(duties | duty);
    return !failure || pgs_fail(error, PGS_ERR_SYSTEM, "cannot start the progress thread: %s",
                                strerror(failure));
}

void pgs_progress_thread_drop(enum pgs_duty duty)
{
    if (duties & duty)
        restart(duties & ~duty);
}
