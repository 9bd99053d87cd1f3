/* The careful way of a call that the router does not take: to the host, or for messages to pgshim.
 */
#include <limits.h>

#include "core/engine/wait.h"
#include "core/host/job.h"
#include "core/report/trace.h"
#include "core/settings/settings.h"
#include "shim/mpi/carry.h"
#include "shim/mpi/collective.h"
#include "shim/mpi/count.h"
#include "shim/mpi/polling.h"
#include "shim/mpi/polls.h"
#include "shim/mpi/watch.h"
#include "shim/runtime.h"

const char pgs_mpi_invalid_arguments[] = "invalid arguments";

static int forward_once(struct pgs_mpi_call *call, bool *staged)
{
    return pgs_gpu_possible() && !pgs_settings.disable ? pgs_mpi_staged(call, staged)
                                                       : pgs_mpi_forward(call);
}

static int forward(struct pgs_mpi_call *call, bool *staged)
{
    /* A poll that fails leaves its answer alone, and must not reach the handler twice. */
    int *answer = call->entry->shape == PGS_SOME ? call->outcount : call->flag;
    const bool marks = answer && pgs_mpi_poll_needs_care(call->entry->family);
    const int before = marks ? *answer : 0;
    if (marks)
        *answer = INT_MIN;
    int code = forward_once(call, staged);
    if (marks && *answer == INT_MIN) {
        *answer = before;
        return code;
    }
    if (!pgs_mpi_should_ask_again(call, code))
        return code;
    pgs_mpi_set_may_lag(false); /* first, so as not to lose another thread's collective */
    pgs_host_catch_up();
    code = forward_once(call, staged);
    if (!pgs_mpi_missed(call, code))
        pgs_mpi_set_may_lag(true); /* more may be queued behind what it found */
    return code;
}

static int forward_watched(struct pgs_mpi_call *call, bool *staged)
{
    const enum pgs_mpi_family family = call->entry->family;
    struct pgs_mpi_watch watch;
    struct pgs_mpi_entry polled;
    const struct pgs_mpi_entry *entry = call->entry;
    const int64_t began = pgs_mpi_is_poll(family) ? pgs_poll_begins() : 0;
    pgs_mpi_watch_begin(&watch, call);
    if (pgs_mpi_should_poll(call)) {
        polled = *entry;
        polled.forward = pgs_mpi_wait_by_polling;
        call->entry = &polled;
    }
    int code = forward(call, staged);
    call->entry = entry;
    pgs_mpi_watch_end(&watch, code);

    if (pgs_mpi_missed(call, code)) {
        if (!pgs_advance_all())
            pgs_poll_missed(began);
    } else if (!pgs_mpi_is_poll(family) || family == PGS_MPI_IPROBE) {
        pgs_poll_hit(); /* not for a test: loops often test finished requests again and again */
    }
    return code;
}

int pgs_mpi_run_on_host(struct pgs_mpi_call *call, bool *staged)
{
    const bool keeps_vigil = pgs_mpi_before_host(call);
    const int code = pgs_mpi_monitored ? forward_watched(call, staged) : forward(call, staged);
    if (keeps_vigil)
        pgs_doorbell_end_vigil();
    return code;
}

static int carry_watched(int (*carry)(const struct pgs_mpi_call *call),
                         const struct pgs_mpi_call *call, struct pgs_event *event)
{
    struct pgs_mpi_watch watch;
    pgs_mpi_staged_a_message = false;
    pgs_mpi_watch_begin(&watch, call);
    int code = carry(call);
    pgs_mpi_watch_end(&watch, code);
    if (code != PGS_MPI_DECLINED) {
        event->path = PGS_PATH_SHM;
        event->staged = pgs_mpi_staged_a_message;
        event->detail = "point-to-point";
    }
    return code;
}

static int carry_any(const struct pgs_mpi_call *call)
{
    return pgs_mpi_carry(call);
}

static int run(struct pgs_mpi_call *call, struct pgs_event *event)
{
    if (pgs_mpi_carries && !pgs_mpi_carries_unwatched && pgs_mpi_may_carry(call->entry)) {
        const int code = carry_watched(carry_any, call, event);
        if (code != PGS_MPI_DECLINED)
            return code;
    }
    const bool announces = pgs_job.timeout != PGS_FOREVER &&
                           call->entry->family == PGS_MPI_COLLECTIVE &&
                           event->detail != pgs_mpi_invalid_arguments;
    const int code = announces ? pgs_mpi_announce(call) : MPI_SUCCESS;
    return code == MPI_SUCCESS ? pgs_mpi_run_on_host(call, &event->staged) : code;
}

static int run_and_count(int (*runner)(struct pgs_mpi_call *call, struct pgs_event *event),
                         struct pgs_mpi_call *call, struct pgs_event *event)
{
    MPI_Status *const programs_status = call->status;
    MPI_Status status = {.MPI_SOURCE = call->source, .MPI_TAG = call->recvtag};
    if (pgs_tracing && pgs_mpi_finds_source(call->entry->family) &&
        programs_status == MPI_STATUS_IGNORE)
        call->status = &status;
    event->began = pgs_report_enter(event->call);
    const int code = runner(call, event);
    pgs_mpi_count(call, event, code);
    call->status = programs_status;
    return code;
}

int pgs_mpi_pass(struct pgs_mpi_call *call, const char *reason)
{
    struct pgs_event event = {.call = call->entry->name, .path = PGS_PATH_HOST, .detail = reason};
    if (!pgs_running) /* a program that uses only Sessions still has its buffers staged */
        return forward(call, &event.staged);
    return pgs_reporting ? run_and_count(run, call, &event) : run(call, &event);
}

static int run_schedule(struct pgs_mpi_call *call, struct pgs_event *event)
{
    return carry_watched(pgs_mpi_schedule, call, event);
}

int pgs_mpi_pass_to_schedule(struct pgs_mpi_call *call)
{
    if (pgs_mpi_carries_unwatched)
        return pgs_mpi_schedule(call);
    struct pgs_event event = {.call = call->entry->name};
    return pgs_reporting ? run_and_count(run_schedule, call, &event) : run_schedule(call, &event);
}
