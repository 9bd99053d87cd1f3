/* The careful way of a call that the router does not take: to the host, or for messages to pgshim.
 */
#include <limits.h>

#include "core/engine/wait.h"
#include "core/host/job.h"
#include "core/host/quirks.h"
#include "core/settings/settings.h"
#include "core/types/predefined.h"
#include "shim/mpi/carry.h"
#include "shim/mpi/collective.h"
#include "shim/mpi/describe.h"
#include "shim/mpi/polling.h"
#include "shim/mpi/polls.h"
#include "shim/mpi/typed_blocks.h"
#include "shim/mpi/watch.h"
#include "shim/runtime.h"

atomic_bool pgs_mpi_host_may_lag;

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

int pgs_mpi_run_on_host(struct pgs_mpi_call *call, bool *staged)
{
    const enum pgs_mpi_family family = call->entry->family;
    if (!pgs_mpi_monitored)
        return forward(call, staged);

    struct pgs_mpi_watch watch;
    struct pgs_mpi_entry polled;
    const struct pgs_mpi_entry *entry = call->entry;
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
            pgs_poll_missed();
    } else if (!pgs_mpi_is_poll(family) || family == PGS_MPI_IPROBE) {
        pgs_poll_hit(); /* not for a test: loops often test finished requests again and again */
    }
    return code;
}

static const char *usual_reason(const struct pgs_mpi_call *call, MPI_Comm valid_comm)
{
    const enum pgs_mpi_family family = call->entry->family;
    const char *reason = NULL;
    if (pgs_mpi_is_about_messages(family) && valid_comm != MPI_COMM_NULL &&
        (reason = pgs_comm_why_not_carried(valid_comm)))
        return reason;
    if (family == PGS_MPI_COLLECTIVE)
        return "no algorithm for this collective";
    if (family == PGS_MPI_ICOLLECTIVE || family == PGS_MPI_COLLECTIVE_INIT)
        return "nonblocking";
    return family < PGS_MPI_WAIT ? "point-to-point" : "always the host's";
}

static size_t bytes_of(int64_t count, MPI_Datatype datatype)
{
    MPI_Count size = pgs_predefined((uintptr_t)datatype)->size;
    if (count > 0 && size == 0 && pgs_datatype_is_usable(datatype))
        PMPI(Type_size_x)(datatype, &size);
    return count > 0 && size > 0 ? (size_t)count * (size_t)size : 0;
}

/* Of a collective on an intracommunicator that the host has accepted. */
static size_t bytes_of_collective(const struct pgs_mpi_call *call, enum pgs_coll coll)
{
    int rank = 0;
    int size = 0;
    struct pgs_op op;
    struct pgs_error error = {PGS_OK};
    PMPI(Comm_rank)(call->comm, &rank);
    PMPI(Comm_size)(call->comm, &size);
    bool valid = pgs_mpi_describe(call, coll, call->entry->large, rank, size, &op, &error) !=
                 PGS_MPI_INVALID;
    size_t bytes = valid ? pgs_op_largest_block(&op) : 0;
    pgs_mpi_release_typed(&op.send, &op.recv, NULL);
    return bytes;
}

/* As pgs_op_largest_block. Only the arguments that matter on this rank may be looked at. */
static size_t bytes_to_report(const struct pgs_mpi_call *call)
{
    int shape = call->entry->shape;
    int is_inter = 0;
    if (shape < PGS_COLLS && pgs_coll_is_ragged(shape) &&
        PMPI(Comm_test_inter)(call->comm, &is_inter) == MPI_SUCCESS && !is_inter)
        return bytes_of_collective(call, shape);
    if (call->count > 0)
        return bytes_of(call->count, call->datatype);
    if (!call->sendbuf || call->sendbuf == MPI_IN_PLACE || shape == PGS_SCATTER ||
        shape == PGS_SCATTERV)
        return call->recvbuf == MPI_IN_PLACE ? bytes_of(call->sendcount, call->sendtype)
                                             : bytes_of(call->recvcount, call->recvtype);
    return bytes_of(call->sendcount, call->sendtype);
}

/* Where success does not prove a call's handles valid, the report's questions about them must not
 * reach the program's handler. With threads, that could hide another thread's error. */
static MPI_Errhandler mute_world(void)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (pgs_host_has(PGS_QUIRK_HANDLED_ERROR_IS_SUCCESS) && pgs_job.started &&
        pgs_job.thread_level != MPI_THREAD_MULTIPLE) {
        PMPI(Comm_get_errhandler)(MPI_COMM_WORLD, &handler);
        PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    }
    return handler;
}

static void unmute_world(MPI_Errhandler handler)
{
    if (handler == MPI_ERRHANDLER_NULL)
        return;
    PMPI(Comm_set_errhandler)(MPI_COMM_WORLD, handler);
    PMPI(Errhandler_free)(&handler);
}

static int carry_watched(const struct pgs_mpi_call *call, struct pgs_event *event)
{
    struct pgs_mpi_watch watch;
    pgs_mpi_staged_a_message = false;
    pgs_mpi_watch_begin(&watch, call);
    int code = pgs_mpi_carry(call);
    pgs_mpi_watch_end(&watch, code);
    if (code != PGS_MPI_DECLINED) {
        event->path = PGS_PATH_SHM;
        event->staged = pgs_mpi_staged_a_message;
        event->detail = "point-to-point";
    }
    return code;
}

static void report(const struct pgs_mpi_call *call, struct pgs_event *event, int code,
                   const char *reason)
{
    MPI_Errhandler muted = mute_world();
    event->bytes = code == MPI_SUCCESS ? bytes_to_report(call) : 0;
    event->comm = code == MPI_SUCCESS && call->comm ? call->comm : MPI_COMM_NULL;
    if (event->path == PGS_PATH_HOST)
        event->detail = pgs_settings.disable ? "PGSHIM_DISABLE"
                        : reason             ? reason
                                             : usual_reason(call, event->comm);
    pgs_report_event(event);
    unmute_world(muted);
}

int pgs_mpi_pass(struct pgs_mpi_call *call, const char *reason)
{
    struct pgs_event event = {.call = call->entry->name, .path = PGS_PATH_HOST};
    if (!pgs_running) /* a program that uses only Sessions still has its buffers staged */
        return forward(call, &event.staged);
    if (pgs_reporting)
        event.began = pgs_now();

    int code = PGS_MPI_DECLINED;
    if (pgs_mpi_carries && !pgs_mpi_carries_unwatched && pgs_mpi_may_carry(call->entry))
        code = carry_watched(call, &event);
    if (code == PGS_MPI_DECLINED) {
        bool announces = pgs_job.timeout != PGS_FOREVER &&
                         call->entry->family == PGS_MPI_COLLECTIVE &&
                         reason != pgs_mpi_invalid_arguments;
        code = announces ? pgs_mpi_announce(call) : MPI_SUCCESS;
        if (code == MPI_SUCCESS)
            code = pgs_mpi_run_on_host(call, &event.staged);
    }
    if (pgs_reporting)
        report(call, &event, code, reason);
    return code;
}
