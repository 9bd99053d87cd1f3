/* The thread often shares a core with the program, so it runs only while it is of use:
 *
 *     work moves               step at once
 *     work waits for a peer    yield for a moment, then nap for ever longer
 *     a caller is waiting      nap
 *     nothing is pending       nap once, so that a run of small calls wakes nobody; park
 */
#include "shim/pg/thread.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/pg/roll.h"
#include "shim/pg/work.h"

#define NAP_NS 1000000
#define SPIN_NS 200000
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
static atomic_int waiting_callers;
static atomic_int rest; /* enum rest; the futex word */

static void sleep_as(enum rest kind, int64_t nanoseconds)
{
    struct timespec limit = {0, nanoseconds};
    /* Sequentially consistent, like the listing and the load in pgs_thread_notify: either this
     * thread sees the work, or its submitter sees that the thread is parked. */
    rest = kind;
    if (!stopping && (kind == NAPPING || !pgs_work_any_pending()))
        syscall(SYS_futex, &rest, FUTEX_WAIT_PRIVATE, kind, kind == PARKED ? NULL : &limit);
    rest = AWAKE;
}

static void wake(void)
{
    if (atomic_exchange(&rest, AWAKE) != AWAKE)
        syscall(SYS_futex, &rest, FUTEX_WAKE_PRIVATE, 1);
}

/* Returns when nothing is pending or a caller takes over. */
static void drive(void)
{
    int64_t moved_at = pgs_now();
    while (!stopping && !waiting_callers && pgs_work_any_pending()) {
        if (pgs_work_advance_all() || atomic_exchange(&notified, false)) {
            moved_at = pgs_now();
            continue;
        }
        pgs_roll_serve_lazily();
        int64_t idle = pgs_now() - moved_at;
        if (idle < SPIN_NS)
            sched_yield();
        else
            sleep_as(NAPPING, idle / 8 < NAP_NS ? idle / 8 : NAP_NS);
    }
}

static void *run(void *unused)
{
    while (!stopping) {
        bool in_demand = atomic_exchange(&notified, false) || pgs_work_any_pending();
        drive();
        sleep_as(in_demand ? NAPPING : PARKED, NAP_NS);
    }
    return unused;
}

void pgs_thread_notify(size_t bytes)
{
    atomic_store_explicit(&notified, true, memory_order_relaxed);
    if (rest == PARKED || bytes >= WORTH_A_WAKE_UP)
        wake();
}

void pgs_thread_relieve(void)
{
    atomic_fetch_add_explicit(&waiting_callers, 1, memory_order_relaxed);
}

void pgs_thread_resume(void)
{
    atomic_fetch_sub_explicit(&waiting_callers, 1, memory_order_relaxed);
}

bool pgs_thread_runs(void)
{
    return running;
}

bool pgs_thread_is_stepping(void)
{
    return running && rest == AWAKE;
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

bool pgs_thread_start(struct pgs_error *error)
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

void pgs_thread_stop(void)
{
    if (!running)
        return;
    stopping = true;
    wake();
    pthread_join(thread, NULL);
    running = false;
}
