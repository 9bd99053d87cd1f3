#include "shim/mpi/await.h"

#include "algos/messages/inspect.h"
#include "algos/messages/transport.h"
#include "core/engine/stopwatch.h"
#include "core/engine/wait.h"
#include "core/host/quirks.h"
#include "core/report/lateness.h"
#include "shim/mpi/watch.h"

#define POLLS_PER_LOOK 32 /* at the clock */
#define INSPECTION_PERIOD (200 * PGS_MILLISECOND)

struct wait {
    bool (*is_over)(void *context);
    void *context;
    struct pgs_mpi_awaited awaited;
    unsigned polls;
    struct pgs_stopwatch stopwatch;
    int64_t inspected_at;
};

/* Such a message can never match, since the receive is pgshim's. */
static bool went_around(const struct pgs_mpi_awaited *awaited, struct pgs_error *error)
{
    int found = 0;
    MPI_Status status;
    if (awaited->team->comm == MPI_COMM_NULL ||
        PMPI(Iprobe)(awaited->peer, awaited->tag, awaited->team->comm, &found, &status) !=
            MPI_SUCCESS ||
        !found)
        return false;
    return !pgs_fail(error, PGS_ERR_SYSTEM,
                     "rank %d sent its message with tag %d around pgshim, as PMPI_Send does; run "
                     "this program with PGSHIM_MESSAGES=off",
                     status.MPI_SOURCE, status.MPI_TAG);
}

/* Another thread may cancel a request, but not the receive of a blocking call. */
static void look_for_trouble(const struct pgs_mpi_awaited *awaited)
{
    struct pgs_mpi_request *request = awaited->request;
    struct pgs_error error;
    if (!awaited->team || !pgs_running || awaited->kind == PGS_COLLECTIVE)
        return;
    if (!request) {
        if (!went_around(awaited, awaited->error))
            pgs_messages_may_come(awaited->team, awaited->peer, awaited->error);
    } else if (awaited->kind == PGS_RECEIVE && went_around(awaited, &error)) {
        pgs_message_refuse(&request->request.task, &error);
    } else if (!awaited->with_host && (!request->active || !pgs_job_has_other_callers())) {
        pgs_messages_insist(&awaited->any_of);
    }
}

static void time_out(const struct pgs_mpi_awaited *awaited)
{
    struct pgs_mpi_watch *watch = (struct pgs_mpi_watch *)pgs_blocked_now;
    watch->carrier = awaited->team;
    watch->awaited = awaited->request;
    pgs_mpi_watch_timed_out(watch);
}

static void look_up(struct wait *wait)
{
    const int64_t now = pgs_now();
    if (!wait->inspected_at)
        wait->inspected_at = now;
    if (now - wait->inspected_at >= INSPECTION_PERIOD) {
        look_for_trouble(&wait->awaited);
        wait->inspected_at = pgs_now();
    }
    if (pgs_stopwatch_read(&wait->stopwatch, now) >= pgs_job.timeout)
        time_out(&wait->awaited);
}

/* A wait without a request is a probe's. */
static void blame(const struct pgs_mpi_awaited *awaited, bool moved)
{
    if (moved) {
        pgs_lateness_interrupt();
    } else if (awaited->request) {
        pgs_request_blame(&awaited->request->request);
    } else if (awaited->team && pgs_lateness_is_due()) {
        const int world_rank = pgs_messages_world_rank(awaited->team, awaited->peer);
        pgs_lateness_note(&(struct pgs_rank_list){.count = 1, .first = {world_rank}}, true);
    }
}

static enum pgs_step poll(void *context)
{
    struct wait *wait = context;
    const bool moved = pgs_messages_poll();
    if (wait->is_over(wait->context) || (wait->awaited.error && wait->awaited.error->code))
        return PGS_STEP_DONE;
    if (PGS_UNLIKELY(pgs_reporting))
        blame(&wait->awaited, moved);
    if (++wait->polls % POLLS_PER_LOOK == 0) {
        look_up(wait);
        if (moved) { /* and the wait loop, which does this when idle, may never be */
            pgs_host_progress();
            pgs_advance_all();
        }
    }
    if (!wait->awaited.with_host)
        pgs_awaited_bells |= pgs_own_bell;
    return moved ? PGS_STEP_MOVED : PGS_STEP_IDLE;
}

static void list_needs_if_pending(struct pgs_mpi_request *request, struct pgs_needs *needs)
{
    if (pgs_mpi_is_pending(request))
        pgs_request_list_needs(&request->request, needs);
}

static void list_needs(void *wait, struct pgs_needs *needs)
{
    const struct pgs_mpi_awaited *awaited = &((struct wait *)wait)->awaited;
    if (!awaited->request)
        pgs_needs_add(needs, pgs_messages_world_rank(awaited->team, awaited->peer));
    list_needs_if_pending(awaited->request, needs);
    for (int i = 0; i < awaited->rest.count && i < PGS_MOST_ASKED; i++) {
        struct pgs_mpi_request *request = pgs_mpi_request_of((uintptr_t)awaited->rest.handles[i]);
        list_needs_if_pending(request, needs);
        list_needs_if_pending(request ? request->partner : NULL, needs);
    }
}

void pgs_mpi_await(bool (*is_over)(void *context), void *context, struct pgs_mpi_awaited awaited)
{
    struct wait wait = {.is_over = is_over, .context = context, .awaited = awaited};
    pgs_wait_for_peers(poll, awaited.alone ? list_needs : NULL, &wait, PGS_FOREVER);
}

static bool is_done(void *request)
{
    return !pgs_mpi_is_pending(request);
}

static struct pgs_task *only_task(const void *request, size_t index)
{
    (void)index;
    return &((struct pgs_mpi_request *)request)->request.task;
}

void pgs_mpi_await_request(struct pgs_mpi_request *request, struct pgs_mpi_rest rest)
{
    struct pgs_mpi_awaited awaited = pgs_mpi_awaited_of(request, true);
    awaited.rest = rest;
    awaited.any_of = (struct pgs_any_of){only_task, request, 1};
    pgs_message_show_wait(&request->request, true);
    pgs_mpi_await(is_done, request, awaited);
    pgs_message_show_wait(&request->request, false);
}

PGS_THREAD_LOCAL struct pgs_pace pgs_mpi_pace_of_misses;

#define MOST_MISSES_PER_TURN 64

void pgs_mpi_serve_others(void)
{
    const int64_t began = pgs_poll_begins();
    pgs_host_keep_pace(&pgs_mpi_pace_of_misses, PGS_WAITING_GAP, MOST_MISSES_PER_TURN);
    if (!pgs_advance_all())
        pgs_poll_missed(began);
}

/* A program that relies on its host's use of WORLD's handler has left the other one fatal. */
void pgs_mpi_note_failure(struct pgs_mpi_failure *failure, const struct pgs_mpi_request *request,
                          bool by_handle)
{
    const struct pgs_team *team = request->request.task.team;
    failure->error = request->request.task.error;
    failure->comm = team->comm;
    if (team->comm == MPI_COMM_NULL ? !team->messages.returned_errors
                                    : by_handle && pgs_host_has(PGS_QUIRK_TEST_RAISES_ON_WORLD) &&
                                          pgs_mpi_errors_are_fatal(team->comm))
        failure->comm = MPI_COMM_WORLD;
}

int pgs_mpi_raise_failure(const char *call, const struct pgs_mpi_failure *failure)
{
    return failure->comm == MPI_COMM_NULL ? pgs_mpi_code_of(&failure->error)
                                          : pgs_mpi_raise(call, failure->comm, &failure->error);
}
