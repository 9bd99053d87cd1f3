#include "core/engine/backoff.h"

#include <sched.h>

#include "core/engine/doorbell.h"
#include "core/engine/transport.h"
#include "core/host/job.h"

/* The host's progress engine has no doorbell, so it is turned at least this often. */
#define LONGEST_NAP PGS_MILLISECOND

/* How a wait escalates with the time since anything last happened. */
struct policy {
    int64_t yield_after, sleep_after;
    int nap_share; /* a nap is this fraction of that time, which bounds the delay that it adds */
};

/* With a CPU to itself a rank still yields: another job may want the core. */
static const struct policy roomy = {100 * PGS_MICROSECOND, 10 * PGS_MILLISECOND, 64};
static const struct policy crowded = {0, 2 * PGS_MILLISECOND, 8};
static const struct policy background = {0, 200 * PGS_MICROSECOND, 8};

PGS_THREAD_LOCAL bool pgs_thread_was_busy;
PGS_THREAD_LOCAL bool pgs_thread_is_background;

static PGS_THREAD_LOCAL struct {
    unsigned misses, slow_gaps;
    int64_t first_miss, last_miss;
    int distrust; /* of yields */
    int64_t shuns_yields_until;
} thread;

atomic_bool pgs_expects_one_sided;

/* A yield is the cheapest way to let a peer run, but not beside a process that computes. That gets
 * a whole time slice, or the scheduler keeps returning to the caller to even out their shares,
 * while a sleeper hands over at once and gets the CPU back on waking. So a thread sleeps instead
 * for a while if its waits keep starting with slow yields, or if a trial nap keeps bringing the
 * peer that many yields did not. */
#define SLOW_YIELD (500 * PGS_MICROSECOND)
#define YIELDS_BEFORE_TRIAL 128
#define DISTRUST_STEP 3 /* a wait that starts with a quick yield counts -1 */
#define DISTRUST_LIMIT 9
#define SHUNNING_SPELL (50 * PGS_MILLISECOND)

static void distrust_yields(void)
{
    if ((thread.distrust += DISTRUST_STEP) < DISTRUST_LIMIT)
        return;
    thread.distrust = DISTRUST_LIMIT;
    thread.shuns_yields_until = pgs_now() + SHUNNING_SPELL;
}

static void yield(int64_t now, bool first_of_wait)
{
    sched_yield();
    if (!first_of_wait)
        return;
    if (pgs_now() - now < SLOW_YIELD)
        thread.distrust -= thread.distrust > 0;
    else
        distrust_yields();
}

/* The first of two calls only starts to listen, so that the caller polls once more. Returns whether
 * a peer has rung. */
static bool nap(struct pgs_backoff *backoff, uint32_t bells, int64_t now, int64_t length)
{
    if (bells & ~backoff->bells) {
        backoff->bells = bells;
        backoff->rings = pgs_doorbell_listen(bells);
        return false;
    }
    int64_t until = now + (length < LONGEST_NAP ? length : LONGEST_NAP);
    uint32_t rung = pgs_doorbell_sleep(backoff->bells, backoff->rings, until);
    if (rung & PGS_BELL_ONE_SIDED)
        pgs_thread_was_busy = true;
    backoff->bells = 0;
    backoff->slept = true;
    return rung;
}

/* Only UCX tells whether the host has moved data. Elsewhere the sign is a slow poll, which may also
 * be an interrupt or, after a nap, a cold cache. So it puts sleep off only for a moment. */
#define SLOW_POLL (20 * PGS_MICROSECOND)
#define SLOW_COLD_POLL (300 * PGS_MICROSECOND)
#define MOMENT (200 * PGS_MICROSECOND)

static void note_activity(struct pgs_backoff *backoff, int64_t now)
{
    if (!backoff->left_at || pgs_thread_was_busy)
        backoff->busy_at = now;
    else if (now - backoff->left_at > (backoff->slept ? SLOW_COLD_POLL : SLOW_POLL))
        backoff->awake_until = now + MOMENT;
    pgs_thread_was_busy = backoff->slept = false;
}

/* One-sided calls come in bursts. Those of this node's ranks ring; other nodes' give no sign. */
#define ONE_SIDED_SPELL (50 * PGS_MILLISECOND)

int64_t pgs_back_off(struct pgs_backoff *backoff, bool may_sleep)
{
    const struct policy *policy = pgs_thread_is_background ? &background
                                  : pgs_job.crowded        ? &crowded
                                                           : &roomy;
    int64_t now = pgs_now();
    note_activity(backoff, now);
    int64_t idle = now - backoff->busy_at;
    bool serves = pgs_expects_one_sided && !pgs_thread_is_background;
    bool on_call = serves && (!pgs_job.on_one_node || idle < ONE_SIDED_SPELL);
    uint32_t bells = pgs_awaited_bells | (serves && !on_call ? PGS_BELL_ONE_SIDED : 0);
    if (pgs_transport)
        bells |= pgs_own_bell; /* a message may need this rank, whatever it waits for */
    pgs_awaited_bells = 0;
    if (idle < policy->yield_after)
        return backoff->left_at = now;

    if (may_sleep && idle >= policy->sleep_after && now >= backoff->awake_until &&
        !(on_call && policy == &roomy)) {
        nap(backoff, bells, now, on_call ? 1 : idle / policy->nap_share);
    } else if (may_sleep && now < thread.shuns_yields_until) {
        nap(backoff, bells, now, 1); /* as short as the kernel's timers allow */
    } else if (may_sleep && backoff->yields == YIELDS_BEFORE_TRIAL && bells && !on_call &&
               policy == &crowded) {
        if (nap(backoff, bells, now, 1))
            distrust_yields();
        backoff->yields += backoff->slept;
    } else {
        yield(now, backoff->yields++ == 0);
    }
    return backoff->left_at = pgs_now();
}

/* A program may do real work between its polls, and a yield or a nap for each would slow that work
 * many times over. So a miss yields only if it follows the last one closely, and naps, for part of
 * the time, only after a long run of misses with no room for work between them. */
#define WAITING_GAP (5 * PGS_MICROSECOND)
#define IDLE_GAP PGS_MICROSECOND
#define IDLE_RUN (20 * PGS_MILLISECOND)
#define MISSES_PER_NAP 32

/* A poll that takes longer has likely had the host move data, which is work too. */
#define IDLE_POLL (4 * PGS_MICROSECOND)

int64_t pgs_poll_begins(void)
{
    return pgs_job.crowded ? pgs_now() : 0;
}

void pgs_poll_missed(int64_t began)
{
    if (!pgs_job.crowded)
        return;
    int64_t now = pgs_now();
    int64_t gap = now - thread.last_miss;
    /* One slow gap is an interrupt or a cold cache; mostly slow gaps are work. */
    thread.slow_gaps += began - thread.last_miss > IDLE_GAP || now - began > IDLE_POLL;
    bool may_nap = ++thread.misses % MISSES_PER_NAP == 0;
    if (!thread.last_miss || thread.slow_gaps > MISSES_PER_NAP / 2 || pgs_thread_was_busy)
        thread.first_miss = now;
    if (may_nap)
        thread.slow_gaps = 0;
    pgs_thread_was_busy = false;

    bool gives_way = may_nap || gap < WAITING_GAP;
    if (may_nap && now - thread.first_miss > IDLE_RUN)
        pgs_doorbell_sleep(0, 0, now + (pgs_expects_one_sided ? 1 : LONGEST_NAP / 2));
    else if (gives_way && now < thread.shuns_yields_until)
        pgs_doorbell_sleep(0, 0, now + 1);
    else if (gives_way)
        yield(now, true);
    thread.last_miss = pgs_now();
}

void pgs_poll_hit(void)
{
    thread.last_miss = 0;
    thread.misses = thread.slow_gaps = 0;
}
