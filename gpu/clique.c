#include "gpu/clique.h"

#include <stdlib.h>
#include <string.h>

#include "core/machine/thread.h"
#include "gpu/allowance.h"
#include "gpu/context.h"
#include "gpu/nccl_library.h"
#include "gpu/worker.h"

_Static_assert(sizeof(ncclUniqueId) == PGS_CLIQUE_ID_BYTES, "the id travels as bytes");

bool pgs_clique_load(struct pgs_error *error)
{
    return pgs_nccl_load(error);
}

bool pgs_clique_make_id(struct pgs_context *context, void *id, struct pgs_error *error)
{
    ncclUniqueId made;
    if (!pgs_context_enter(context, error))
        return false;
    bool ok = PGS_NCCL(error, ncclGetUniqueId, &made);
    if (ok)
        memcpy(id, &made, sizeof made);
    return pgs_context_leave(error) && ok;
}

/* Before 2.27, NCCL keeps a nonblocking group in the thread-local storage of the thread that made
 * it, at worst until the communicator's next call. Until then that thread must neither exit nor use
 * another communicator, which nobody can promise for the program's threads. */
static bool needs_worker(void)
{
    int version = 0;
    pgs_nccl.ncclGetVersion(&version);
    return version < NCCL_VERSION(2, 27, 0);
}

struct call {
    struct pgs_clique *clique;
    const void *subject; /* the id, or the descriptor */
    int rank, size;
    struct pgs_error *error;
};

static bool join(void *argument)
{
    const struct call *call = argument;
    struct pgs_clique *clique = call->clique;
    ncclUniqueId id;
    memcpy(&id, call->subject, sizeof id);
    /* A blocking communicator would wait for its peers without turning the host's engine. */
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    if (!pgs_context_enter(clique->context, call->error))
        return false;
    ncclComm_t comm = NULL;
    clique->stream = pgs_context_new_stream(call->error);
    bool ok = clique->stream && PGS_NCCL(call->error, ncclCommInitRankConfig, &comm, call->size, id,
                                         call->rank, &config);
    clique->comm = comm;
    return pgs_context_leave(call->error) && ok;
}

bool pgs_clique_join(struct pgs_clique *clique, struct pgs_context *context, const void *id,
                     int rank, int size, struct pgs_error *error)
{
    clique->context = context;
    pgs_allowance_spend();
    if (needs_worker() && !(clique->worker = pgs_worker_start()))
        return pgs_fail(error, PGS_ERR_NO_MEMORY, "cannot start a thread for NCCL");
    return pgs_worker_call(clique->worker, join, &(struct call){clique, id, rank, size, error});
}

static bool launch(void *argument)
{
    const struct call *call = argument;
    struct pgs_clique *clique = call->clique;
    if (!pgs_context_enter(clique->context, call->error))
        return false;
    clique->launching = pgs_nccl_issue(clique, call->subject, call->rank, call->size, call->error);
    return pgs_context_leave(call->error) && clique->launching;
}

bool pgs_clique_launch(struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                       struct pgs_error *error)
{
    return pgs_worker_call(clique->worker, launch, &(struct call){clique, op, rank, size, error});
}

enum pgs_step pgs_clique_poll(const struct pgs_clique *clique, struct pgs_error *error)
{
    ncclResult_t state = ncclSuccess;
    if (!PGS_NCCL(error, ncclCommGetAsyncError, clique->comm, &state) ||
        !pgs_nccl_ok(state, "NCCL", error))
        return PGS_STEP_FAILED;
    return state == ncclInProgress ? PGS_STEP_IDLE : PGS_STEP_DONE;
}

void *pgs_clique_mark_launch(struct pgs_clique *clique, struct pgs_error *error)
{
    if (!pgs_context_enter(clique->context, error))
        return NULL;
    CUevent event = pgs_event_record(clique->context, clique->stream, error);
    if (!pgs_context_leave(error) && event) {
        pgs_event_recycle(clique->context, event);
        return NULL;
    }
    clique->launching = !event;
    return event;
}

static void drop_event(struct pgs_clique *clique)
{
    if (clique->event)
        pgs_event_recycle(clique->context, clique->event);
    clique->event = NULL;
}

enum pgs_step pgs_clique_step(struct pgs_clique *clique, struct pgs_error *error)
{
    /* The event comes first, because a kernel that fails also ends. */
    bool reached = true;
    if (clique->event && !pgs_event_poll(clique->context, clique->event, &reached, error))
        return PGS_STEP_FAILED;
    enum pgs_step step = pgs_clique_poll(clique, error);
    if (step != PGS_STEP_DONE)
        return step;
    if (!reached)
        return PGS_STEP_IDLE;
    if (clique->launching) {
        clique->event = pgs_clique_mark_launch(clique, error);
        return clique->event ? PGS_STEP_IDLE : PGS_STEP_FAILED;
    }
    drop_event(clique);
    return PGS_STEP_DONE;
}

/* Ending a communicator waits for the node's other ranks to end theirs, and a program may free its
 * communicators at different times on different ranks. So a thread does it. The caller still gives
 * that thread a moment, because the program may reset its device next. */
struct teardown {
    CUcontext context;
    ncclComm_t comm;
    CUstream stream;
    bool healthy;
    struct pgs_worker *worker;
    pthread_t thread;
    struct teardown *next;
};

#define SECONDS_ALONE 1
#define SECONDS_TOGETHER 30
#define SECONDS_AT_THE_END 5

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct teardown *unfinished;

/* Aborting ends a kernel that waits for a peer. But it also drops what a finished kernel has left
 * for NCCL's proxy thread to send, so a healthy communicator is destroyed. */
static bool end(void *argument)
{
    const struct teardown *teardown = argument;
    bool entered = pgs_context_enter(&(struct pgs_context){.handle = teardown->context}, NULL);
    ncclResult_t (*finish)(ncclComm_t) =
        teardown->healthy ? pgs_nccl.ncclCommDestroy : pgs_nccl.ncclCommAbort;
    if (!teardown->comm || finish(teardown->comm) == ncclSuccess)
        pgs_driver.cuStreamSynchronize(teardown->stream);
    pgs_driver.cuStreamDestroy(teardown->stream);
    return entered && pgs_context_leave(NULL);
}

static void *tear_down(void *argument)
{
    struct teardown *teardown = argument;
    pgs_worker_call(teardown->worker, end, teardown);
    pgs_worker_stop(teardown->worker);
    return NULL;
}

/* Frees those of a list that end within the time, and keeps the rest. Returns whether all ended. */
static bool join_teardowns(struct teardown *list, int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    bool all = true;
    for (struct teardown *next; list; list = next) {
        next = list->next;
        if (pthread_timedjoin_np(list->thread, NULL, &deadline) == 0) {
            free(list);
            continue;
        }
        all = false;
        pthread_mutex_lock(&lock);
        list->next = unfinished;
        unfinished = list;
        pthread_mutex_unlock(&lock);
    }
    return all;
}

static void join_unfinished(int seconds)
{
    pthread_mutex_lock(&lock);
    struct teardown *list = unfinished;
    unfinished = NULL;
    pthread_mutex_unlock(&lock);
    join_teardowns(list, seconds);
}

static bool end_communicator(const struct pgs_clique *clique, int seconds)
{
    struct pgs_error ignored;
    bool healthy = clique->retired && clique->comm && !clique->launching && !clique->event &&
                   pgs_clique_poll(clique, &ignored) == PGS_STEP_DONE;
    struct teardown here = {clique->context->handle, clique->comm, clique->stream, healthy,
                            .worker = clique->worker};
    struct teardown *teardown = malloc(sizeof *teardown);
    if (teardown) {
        *teardown = here;
        if (pgs_thread_start(&teardown->thread, tear_down, teardown, "pgshim-nccl-end") == 0)
            return join_teardowns(teardown, seconds);
    }
    free(teardown);
    tear_down(&here);
    return true;
}

bool pgs_clique_leave(struct pgs_clique *clique, bool agreed)
{
    bool released = true;
    if (clique->stream && pgs_context_is_alive(clique->context)) {
        join_unfinished(0);
        released = end_communicator(clique, agreed ? SECONDS_TOGETHER : SECONDS_ALONE) ||
                   !(clique->launching || clique->event);
    } else {
        pgs_worker_stop(clique->worker);
    }
    if (clique->context)
        pgs_allowance_end();
    drop_event(clique);
    *clique = (struct pgs_clique){0};
    return released;
}

/* By now this rank has left every communicator, and its peers will. But one whose device was reset
 * tells nobody, and MPI_Finalize must end all the same. */
void pgs_cliques_release(void)
{
    join_unfinished(SECONDS_AT_THE_END);
}
