#include "core/engine/wait.h"

#include <errno.h>
#include <sched.h>

#include "core/engine/hook.h"
#include "core/host/job.h"

#define MICROSECOND ((int64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)

#define LONGEST_NAP MILLISECOND
#define CHECK_PERIOD MILLISECOND

/* A pause can take as long as a cache line needs to arrive, so the first polls go without. */
#define EAGER_POLLS 32

/* A turn of the host's loop that takes this long has moved data. */
#define BUSY_TURN (20 * MICROSECOND)

/* How a wait escalates with the time since anything last happened. */
struct manner {
    unsigned spins; /* polls before anything else is done */
    int64_t yield_after, sleep_after;
    int nap_share; /* a nap is this fraction of that time, which bounds the delay that it adds */
};

/* With a CPU to itself a rank still yields in the end: another job may want the core. */
static const struct manner roomy = {256, 100 * MICROSECOND, 50 * MILLISECOND, 128};
static const struct manner crowded = {0, 0, 2 * MILLISECOND, 8};

static bool (*_Atomic steppers[4])(void);
static atomic_bool serving_windows;

static PGS_THREAD_LOCAL struct {
    bool host_was_busy;
    bool stepping;
    unsigned misses, slow_gaps;
    int64_t first_miss, last_miss;
    int distrust; /* of yields */
    int64_t napping_until;
} thread;

static void nap(int64_t nanoseconds)
{
    int saved = errno; /* a signal may cut it short, which is no concern of the program's */
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
    errno = saved;
}

/* A yield is the cheapest way to let a peer run, but it hands a whole time slice to anything that
 * computes on this CPU, where a sleeper would get the CPU back on waking. So a thread whose waits
 * keep starting with slow yields takes short naps instead for a while. */
#define SLOW_YIELD (500 * MICROSECOND)
#define SLOW_YIELD_WEIGHT 3 /* a quick one counts -1 */
#define DISTRUST_LIMIT 9
#define NAPPING_SPELL (50 * MILLISECOND)

/* Returns the time afterwards. */
static int64_t give_way(int64_t now, bool first_of_wait, bool may_sleep)
{
    if (may_sleep && now < thread.napping_until) {
        nap(1); /* as short as the kernel's timers allow */
        return pgs_now();
    }
    sched_yield();
    int64_t after = pgs_now();
    if (first_of_wait && after - now < SLOW_YIELD) {
        thread.distrust -= thread.distrust > 0;
    } else if (first_of_wait && (thread.distrust += SLOW_YIELD_WEIGHT) >= DISTRUST_LIMIT) {
        thread.distrust = DISTRUST_LIMIT;
        thread.napping_until = after + NAPPING_SPELL;
    }
    return after;
}

static void pause_cpu(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void pgs_host_was_busy(void)
{
    thread.host_was_busy = true;
}

void pgs_wait_serve_windows(void)
{
    serving_windows = true;
}

void pgs_wait_add_stepper(bool (*step)(void))
{
    for (size_t i = 0; i < PGS_COUNT_OF(steppers); i++) {
        bool (*present)(void) = NULL;
        if (atomic_compare_exchange_strong(&steppers[i], &present, step) || present == step)
            return;
    }
    pgs_job_abort("internal error: too many kinds of background work");
}

static bool step_pending_work(void)
{
    if (!steppers[0] || thread.stepping)
        return false;
    bool moved = false;
    thread.stepping = true;
    for (size_t i = 0; i < PGS_COUNT_OF(steppers) && steppers[i]; i++)
        moved |= steppers[i]();
    thread.stepping = false;
    return moved;
}

void pgs_host_progress(void)
{
    int found = 0;
    if (pgs_job.started)
        (void)PGS_POLITELY(
            PMPI(Iprobe)(MPI_ANY_SOURCE, PGS_TAG_NEVER, pgs_job.comm, &found, MPI_STATUS_IGNORE));
}

/* A turn may take in only one message, and only UCX tells whether it took any. Peers that keep
 * sending must not hold this rank for ever. */
#define QUIET_TURNS 16
#define MOST_TURNS 4096

void pgs_host_catch_up(void)
{
    bool was_busy = thread.host_was_busy;
    for (int turn = 0, quiet = 0; quiet < QUIET_TURNS && turn < MOST_TURNS; turn++) {
        thread.host_was_busy = false;
        pgs_host_progress();
        quiet += !thread.host_was_busy;
        was_busy |= thread.host_was_busy;
    }
    thread.host_was_busy = was_busy;
}

bool pgs_rest(struct pgs_waiter *waiter, bool may_sleep)
{
    const struct manner *manner = pgs_job.crowded ? &crowded : &roomy;
    int64_t now = pgs_now();
    if (!waiter->began)
        waiter->began = waiter->busy_at = waiter->checked_at = waiter->rested_at = now;
    if (thread.host_was_busy || now - waiter->rested_at > BUSY_TURN)
        waiter->busy_at = now;
    thread.host_was_busy = false;

    int64_t idle = now - waiter->busy_at;
    if (may_sleep && idle >= manner->sleep_after && !(serving_windows && !pgs_job.crowded)) {
        nap(serving_windows ? 1
                            : (int64_t)pgs_min((size_t)(idle / manner->nap_share), LONGEST_NAP));
        now = pgs_now();
    } else if (idle >= manner->yield_after) {
        now = give_way(now, !waiter->gave_way, may_sleep);
        waiter->gave_way = true;
    }
    waiter->rested_at = now;

    if (now - waiter->checked_at < CHECK_PERIOD)
        return false;
    waiter->checked_at = now;
    return true;
}

bool pgs_wait(struct pgs_waiter *waiter)
{
    if (!pgs_job.crowded && waiter->polls < roomy.spins) {
        if (++waiter->polls > EAGER_POLLS)
            pause_cpu();
        return false;
    }
    if (step_pending_work())
        pgs_host_was_busy();
    pgs_host_progress();
    return pgs_rest(waiter, true);
}

double pgs_waited(const struct pgs_waiter *waiter)
{
    return waiter->began ? (double)(pgs_now() - waiter->began) * 1e-9 : 0;
}

/* A program may do real work between its polls, and a yield or a nap for each would slow that work
 * many times over. So a miss yields only if it follows the last one closely, and naps, for part of
 * the time, only after a long run of misses with no room for work between them. */
#define WAITING_GAP (5 * MICROSECOND)
#define IDLE_GAP MICROSECOND
#define IDLE_RUN (20 * MILLISECOND)
#define MISSES_PER_NAP 32

void pgs_poll_missed(void)
{
    if (step_pending_work() || !pgs_job.crowded)
        return;
    int64_t now = pgs_now();
    int64_t gap = now - thread.last_miss;
    /* One slow gap is an interrupt or a cold cache; mostly slow gaps are work. */
    thread.slow_gaps += gap > IDLE_GAP;
    bool may_nap = ++thread.misses % MISSES_PER_NAP == 0;
    if (!thread.last_miss || thread.slow_gaps > MISSES_PER_NAP / 2 || thread.host_was_busy)
        thread.first_miss = now;
    if (may_nap)
        thread.slow_gaps = 0;
    thread.host_was_busy = false;

    if (may_nap && now - thread.first_miss > IDLE_RUN)
        nap(serving_windows ? 1 : LONGEST_NAP / 2);
    else if (may_nap || gap < WAITING_GAP)
        give_way(now, true, true);
    thread.last_miss = pgs_now();
}

void pgs_poll_hit(void)
{
    thread.last_miss = 0;
    thread.misses = thread.slow_gaps = 0;
}
