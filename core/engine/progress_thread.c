/* The thread often shares a core with the program, so it runs only while it is of use:
 *
 *     requests are pending     wait for them like any caller, but never spin
 *     a caller is waiting      nap
 *     nothing is pending       nap once, so that a run of small calls wakes nobody; park
 */
#include "core/engine/progress_thread.h"

#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/engine/backoff.h"
#include "core/engine/queue.h"
#include "core/engine/wait.h"

#define WORTH_A_WAKE_UP (2 * PGS_MIB) /* takes long enough to hide the system call */

enum rest {
    AWAKE,
    NAPPING,
    PARKED
};

static pthread_t thread;
static pid_t owner; /* a forked child has no thread */
static atomic_bool running, stopping;
static atomic_bool notified; /* since the thread last looked */
static atomic_int rest;      /* enum rest; the futex word */

static void sleep_as(enum rest kind)
{
    struct timespec limit = {0, PGS_MILLISECOND};
    /* Sequentially consistent, like the listing and the load in pgs_progress_thread_notify: either
     * this thread sees the work, or its submitter sees that the thread is parked. */
    rest = kind;
    if (!stopping && (kind == NAPPING || !pgs_requests_pending()))
        syscall(SYS_futex, &rest, FUTEX_WAIT_PRIVATE, kind, kind == PARKED ? NULL : &limit);
    rest = AWAKE;
}

static void wake(void)
{
    if (atomic_exchange(&rest, AWAKE) != AWAKE)
        syscall(SYS_futex, &rest, FUTEX_WAKE_PRIVATE, 1);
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
    pgs_thread_is_background = true;
    while (!stopping) {
        bool in_demand = atomic_exchange(&notified, false) || pgs_requests_pending();
        pgs_wait(poll_demand, NULL, PGS_FOREVER);
        sleep_as(in_demand ? NAPPING : PARKED);
    }
    return unused;
}

void pgs_progress_thread_notify(size_t bytes)
{
    atomic_store_explicit(&notified, true, memory_order_relaxed);
    if (rest == PARKED || bytes >= WORTH_A_WAKE_UP)
        wake();
}

bool pgs_progress_thread_runs(void)
{
    return running;
}

/* A program that exits without pg_finalize must not have the thread inside an MPI library whose
 * destructors run. The wait is bounded: the exit may come from inside the host, lock in hand. */
static void stop_at_exit(void)
{
    if (!running || getpid() != owner)
        return;
    stopping = true;
    wake();
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    if (pthread_timedjoin_np(thread, NULL, &limit) == 0)
        running = false;
}

bool pgs_progress_thread_start(struct pgs_error *error)
{
    /* The program's signals go to the program's threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    stopping = false;
    int failure = pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure)
        return pgs_fail(error, PGS_ERR_SYSTEM, "cannot start the progress thread: %s",
                        strerror(failure));
    pthread_setname_np(thread, "pgshim");
    if (!owner)
        atexit(stop_at_exit);
    owner = getpid();
    running = true;
    return true;
}

void pgs_progress_thread_stop(void)
{
    if (!running)
        return;
    stopping = true;
    wake();
    pthread_join(thread, NULL);
    running = false;
}
