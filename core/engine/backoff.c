#include "core/engine/backoff.h"

#include <sched.h>

#include "core/engine/doorbell.h"
#include "core/engine/transport.h"
#include "core/host/job.h"

/* The host's progress engine has no doorbell, so it is turned at least this often. */
#define LONGEST_NAP PGS_MILLISECOND

/* A turn of that engine may move only one fragment of a message, so several follow a nap. */
#define POLLS_AFTER_NAP 16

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

atomic_bool pgs_expects_one_sided, pgs_host_tells_of_traffic;

/* A yield is the cheapest way to let a peer run, but the scheduler may keep returning to the caller
 * to even out their shares. It always does between sessions, and MPICH starts each rank in its own.
 * So a thread that will be rung sleeps once its yields have cost as much as waking it would. But
 * a CPU's last rank stays awake, since a busy hypervisor takes milliseconds to wake an idle CPU. */
#define YIELDS_BEFORE_NAP 32
#define EARLY_NAP (250 * PGS_MICROSECOND)

/* Beside a process that computes, a yield hands over a whole time slice, while a sleeper gets the
 * CPU back on waking. So a thread sleeps for a while if its waits keep starting with slow yields.
 */
#define SLOW_YIELD (500 * PGS_MICROSECOND)
#define DISTRUST_STEP 3 /* a wait that starts with a quick yield counts -1 */
#define DISTRUST_LIMIT 9
#define SHUNNING_SPELL (50 * PGS_MILLISECOND)

/* Returns the time afterwards. */
static int64_t yield(int64_t now, bool first_of_wait)
{
    sched_yield();
    const int64_t back = pgs_now();
    if (first_of_wait && back - now < SLOW_YIELD) {
        thread.distrust -= thread.distrust > 0;
    } else if (first_of_wait && (thread.distrust += DISTRUST_STEP) >= DISTRUST_LIMIT) {
        thread.distrust = DISTRUST_LIMIT;
        thread.shuns_yields_until = back + SHUNNING_SPELL;
    }
    return back;
}

void pgs_trust_yields(void)
{
    thread.distrust = 0;
    thread.shuns_yields_until = 0;
}

/* The first of two calls only starts to listen, so that the caller polls once more. */
static void nap(struct pgs_backoff *backoff, uint32_t bells, int64_t now, int64_t length)
{
    if (bells & ~backoff->bells) {
        backoff->bells = bells;
        backoff->rings = pgs_doorbell_listen(bells);
        return;
    }
    int64_t until = now + (length < LONGEST_NAP ? length : LONGEST_NAP);
    const uint32_t rung = pgs_doorbell_sleep(backoff->bells, backoff->rings, until);
    if (rung & PGS_BELL_HOST)
        pgs_thread_was_busy = true;
    backoff->bells = 0;
    backoff->slept = true;
    backoff->free_polls = rung ? 0 : POLLS_AFTER_NAP;
}

/* Only UCX tells whether the host has moved data. Elsewhere the sign is a slow poll, which may also
 * be an interrupt or, after a nap, a cold cache. So it puts sleep off only for a moment. */
#define SLOW_POLL (20 * PGS_MICROSECOND)
#define SLOW_COLD_POLL (300 * PGS_MICROSECOND)
#define MOMENT (200 * PGS_MICROSECOND)

static void note_activity(struct pgs_backoff *backoff, int64_t now)
{
    if (!backoff->left_at || pgs_thread_was_busy) {
        backoff->busy_at = now;
        backoff->idle_yields = 0;
    } else if (now - backoff->left_at > (backoff->slept ? SLOW_COLD_POLL : SLOW_POLL)) {
        backoff->awake_until = now + MOMENT;
    }
    pgs_thread_was_busy = backoff->slept = false;
}

/* Calls that need this rank to turn the host come in bursts. Those of this node's ranks ring. */
#define SPELL_ON_CALL (50 * PGS_MILLISECOND)

enum duty {
    OFF_DUTY,
    LISTENING, /* for the host's bell */
    ON_CALL    /* so that it does not sleep, or as briefly as it can */
};

static enum duty duty_to_host(const struct pgs_backoff *backoff, int64_t idle)
{
    if (pgs_thread_is_background)
        return OFF_DUTY;
    if (!pgs_job.on_one_node && (pgs_expects_one_sided || !pgs_host_tells_of_traffic))
        return ON_CALL;
    if (!pgs_expects_one_sided && !pgs_doorbell->host_has_messages && !backoff->in_host)
        return OFF_DUTY;
    return idle < SPELL_ON_CALL ? ON_CALL : LISTENING;
}

/* Being on call is too slow for a transfer that needs a round trip for each fragment. But a vigil
 * must not take the CPU from a process that computes, so it pauses after a slow yield. */
#define PAUSE_OF_VIGIL (100 * PGS_MILLISECOND)

static bool keeps_vigil(const struct pgs_backoff *backoff, enum duty duty, int64_t now)
{
    if (pgs_job.on_one_node && pgs_host_tells_of_traffic)
        return false;
    return duty != OFF_DUTY && now >= backoff->vigil_resumes_at && pgs_doorbell_has_vigil();
}

int64_t pgs_back_off(struct pgs_backoff *backoff, bool may_sleep)
{
    const struct policy *policy = pgs_thread_is_background ? &background
                                  : pgs_job.crowded        ? &crowded
                                                           : &roomy;
    int64_t now = pgs_now();
    note_activity(backoff, now);
    const int64_t idle = now - backoff->busy_at;
    const enum duty duty = duty_to_host(backoff, idle);
    const bool on_call = duty == ON_CALL;
    uint32_t bells = pgs_awaited_bells | (duty == LISTENING ? PGS_BELL_HOST : 0);
    const bool naps_early = policy == &crowded && pgs_doorbell_has_company() && pgs_awaited_bells &&
                            !(on_call && pgs_expects_one_sided) &&
                            backoff->idle_yields >= YIELDS_BEFORE_NAP;
    if (pgs_transport)
        bells |= pgs_own_bell; /* a message may need this rank, whatever it waits for */
    pgs_awaited_bells = 0;
    if (backoff->free_polls > 0) {
        backoff->free_polls--;
        return backoff->left_at = now;
    }
    if (idle < policy->yield_after)
        return backoff->left_at = now;

    if (idle >= policy->sleep_after && keeps_vigil(backoff, duty, now)) {
        if (yield(now, false) - now >= SLOW_YIELD)
            backoff->vigil_resumes_at = now + PAUSE_OF_VIGIL;
    } else if (may_sleep && idle >= policy->sleep_after && now >= backoff->awake_until &&
               !(on_call && policy == &roomy)) {
        nap(backoff, bells, now, on_call ? 1 : idle / policy->nap_share);
    } else if (may_sleep && now < thread.shuns_yields_until) {
        nap(backoff, bells, now, 1); /* as short as the kernel's timers allow */
    } else if (may_sleep && naps_early && now >= backoff->awake_until) {
        nap(backoff, bells, now, pgs_job.on_one_node ? EARLY_NAP : 1);
    } else {
        const bool first_of_wait = !backoff->has_yielded;
        backoff->has_yielded = true;
        backoff->idle_yields++;
        return backoff->left_at = yield(now, first_of_wait);
    }
    return backoff->left_at = pgs_now();
}

/* A program may do real work between its polls, and a yield or a nap for each would slow that work
 * many times over. So a miss yields only if it follows the last one closely, and naps, for part of
 * the time, only after a long run of misses with no room for work between them. */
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
    if (!pgs_job.crowded) {
        if (pgs_job.host_yields) /* other threads of the program may want the CPU */
            sched_yield();
        return;
    }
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

    bool gives_way = may_nap || gap < PGS_WAITING_GAP;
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
