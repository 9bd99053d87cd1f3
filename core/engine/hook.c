#include "core/engine/hook.h"

#include "core/engine/transport.h"
#include "core/host/job.h"

/* A call that the host can finish at once turns its loop a few times; those cost nothing. */
#define FREE_TURNS 8

#define TURNS_PER_INSPECTION 64

PGS_THREAD_LOCAL struct pgs_blocked *pgs_blocked_now;
static PGS_THREAD_LOCAL struct pgs_blocked_wait wait_now;

/* The host may hold its lock while it calls the hook, so a thread sleeps there only when no other
 * wants in. */
static atomic_int threads_inside;

/* The innermost bracket, unless the program has left it and used its memory since. */
static __attribute__((no_sanitize("address"))) struct pgs_blocked *sealed_bracket(void)
{
    if (pgs_blocked_now && PGS_UNLIKELY(pgs_blocked_now->seal != ~(uintptr_t)pgs_blocked_now))
        pgs_blocked_now = NULL;
    return pgs_blocked_now;
}

void pgs_blocked_enter(struct pgs_blocked *blocked)
{
    blocked->outer = sealed_bracket();
    blocked->outer_wait = wait_now;
    blocked->seal = ~(uintptr_t)blocked;
    pgs_blocked_now = blocked;
    wait_now = (struct pgs_blocked_wait){0};
    blocked->counted = !blocked->outer && pgs_job.thread_level == MPI_THREAD_MULTIPLE;
    if (blocked->counted)
        atomic_fetch_add_explicit(&threads_inside, 1, memory_order_relaxed);
}

void pgs_blocked_leave(struct pgs_blocked *blocked)
{
    pgs_blocked_now = blocked->outer;
    wait_now = blocked->outer_wait;
    if (blocked->counted)
        atomic_fetch_sub_explicit(&threads_inside, 1, memory_order_relaxed);
}

/* A rank that waits in the host owes its peers the same as one that waits in pgshim. */
static bool turn_transport(void)
{
    static PGS_THREAD_LOCAL unsigned turns;
    const struct pgs_transport *transport = pgs_transport;
    if (transport && ++turns % TURNS_PER_INSPECTION == 0)
        transport->inspect(pgs_now());
    return pgs_transport_poll();
}

void pgs_hook_turn(bool busy)
{
    struct pgs_blocked *blocked = sealed_bracket();
    if (busy && !pgs_host_tells_of_traffic)
        pgs_host_tells_of_traffic = true;
    busy |= turn_transport();
    if (busy)
        pgs_thread_was_busy = true;
    if (!blocked || busy || pgs_inside_host || ++wait_now.turns <= FREE_TURNS)
        return;
    bool alone = atomic_load_explicit(&threads_inside, memory_order_relaxed) <= 1;
    wait_now.backoff.in_host = true;
    int64_t now = pgs_back_off(&wait_now.backoff, alone);
    if (blocked->watch) {
        pgs_inside_host = true;
        blocked->watch(blocked, now);
        pgs_inside_host = false;
    }
}

static PGS_THREAD_LOCAL bool turns_host;

/* Not a probe, for which most hosts search all their unmatched messages. */
void pgs_host_progress(void)
{
    int done = 0;
    if (!pgs_job.started)
        return;
    turns_host = true;
    (void)PGS_POLITELY(PMPI(Request_get_status)(pgs_job.pending, &done, MPI_STATUS_IGNORE));
    turns_host = false;
}

PGS_THREAD_LOCAL struct pgs_pace pgs_pace_of_calls;

void pgs_host_keep_pace(struct pgs_pace *pace, int64_t gap, int most)
{
    if (pace->urgent > 0) {
        pace->urgent--;
        pace->left = 1;
        pgs_host_catch_up();
        return;
    }
    const int64_t now = pgs_now();
    const bool is_tight = now - pace->last_turn < pace->calls * gap;
    pace->last_turn = now;
    pace->calls = !is_tight ? 1 : 2 * pace->calls < most ? 2 * pace->calls : most;
    pace->left = pace->calls;
    pgs_host_progress();
}

/* Many, since a rank that runs ahead uses some up before its peers have begun. */
#define URGENT_CALLS 1024

void pgs_host_hurry(void)
{
    pgs_pace_of_calls = (struct pgs_pace){.urgent = URGENT_CALLS};
}

/* A turn may take in only one message, and only UCX tells whether it took any. Peers that keep
 * sending must not hold this rank for ever. */
#define QUIET_TURNS 16
#define MOST_TURNS 4096

void pgs_host_catch_up(void)
{
    bool was_busy = pgs_thread_was_busy;
    for (int turn = 0, quiet = 0; quiet < QUIET_TURNS && turn < MOST_TURNS; turn++) {
        pgs_thread_was_busy = false;
        pgs_host_progress();
        quiet += !pgs_thread_was_busy;
        was_busy |= pgs_thread_was_busy;
    }
    pgs_thread_was_busy = was_busy;
}

/* MPICH 4.3 and later poll a function of ours until it says that it is done. The names are looked
 * up at run time, because one build serves older versions too. */
enum {
    ASYNC_NO_PROGRESS,
    ASYNC_DONE
};

static atomic_bool wanted;
static atomic_bool polled;
static atomic_bool finalizing;

static int poll_from_mpich(void *thing)
{
    (void)thing;
    if (!wanted || finalizing) {
        polled = false;
        return ASYNC_DONE;
    }
    pgs_hook_turn(false);
    return ASYNC_NO_PROGRESS;
}

static bool join_mpich(void)
{
#if defined(OPEN_MPI) || defined(MPI_ABI_VERSION)
    (void)poll_from_mpich;
    return false;
#else
    int (*start)(int (*)(void *), void *, int) = pgs_host_symbol("PMPIX_Async_start");
    const int default_stream = 0x3c000000; /* MPIX_STREAM_NULL */
    if (start && !polled)
        polled = start(poll_from_mpich, NULL, default_stream) == MPI_SUCCESS;
    return polled;
#endif
}

/* Returns a number of events. With more ranks than cores, Open MPI yields after a turn without any.
 * When pgshim has asked for the turn, that is for pgshim to decide. */
static int poll_from_open_mpi(void)
{
    if (wanted)
        pgs_hook_turn(false);
    return turns_host;
}

static bool call_open_mpi(const char *registrar)
{
    int (*function)(int (*)(void)) = pgs_host_symbol(registrar);
    return function && function(poll_from_open_mpi) == 0;
}

static const char *kind;
static bool reentrant; /* the host's loop may be entered again from the hook */

void pgs_hook_install(void)
{
    if (atomic_exchange(&wanted, true))
        return;
    if (join_mpich()) {
        kind = "MPIX_Async_start";
    } else if (call_open_mpi("opal_progress_register")) {
        kind = "opal_progress_register";
        reentrant = true;
    } else if (pgs_host.family == PGS_HOST_MPICH && pgs_host_symbol("ucp_worker_progress")) {
        kind = "ucp_worker_progress"; /* always interposed, in shim/ucx.c */
        reentrant = pgs_job.thread_level != MPI_THREAD_MULTIPLE; /* or the host holds its lock */
    }
}

void pgs_hook_remove(void)
{
    if (atomic_exchange(&wanted, false))
        call_open_mpi("opal_progress_unregister");
}

void pgs_hook_before_finalize(void)
{
    finalizing = true;
}

bool pgs_hook_allows_tests(void)
{
    return reentrant || !pgs_inside_host;
}

const char *pgs_hook_kind(void)
{
    return kind;
}
