#include "gpu/clique.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/allowance.h"
#include "gpu/context.h"
#include "gpu/nccl_library.h"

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

bool pgs_clique_join(struct pgs_clique *clique, struct pgs_context *context, const void *id,
                     int rank, int size, struct pgs_error *error)
{
    ncclUniqueId shared;
    memcpy(&shared, id, sizeof shared);
    /* A blocking communicator would wait for its peers without turning the host's engine. */
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    clique->context = context;
    pgs_allowance_spend();
    if (!pgs_context_enter(context, error))
        return false;
    ncclComm_t comm = NULL;
    clique->stream = pgs_context_new_stream(error);
    bool ok = clique->stream &&
              PGS_NCCL(error, ncclCommInitRankConfig, &comm, size, shared, rank, &config);
    clique->comm = comm;
    return pgs_context_leave(error) && ok;
}

bool pgs_clique_launch(struct pgs_clique *clique, const struct pgs_op *op, int rank, int size,
                       struct pgs_error *error)
{
    if (!pgs_context_enter(clique->context, error))
        return false;
    clique->launching = pgs_nccl_issue(clique, op, rank, size, error);
    return pgs_context_leave(error) && clique->launching;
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
    pthread_t thread;
    struct teardown *next;
};

#define SECONDS_ALONE 1
#define SECONDS_TOGETHER 30
#define SECONDS_AT_THE_END 5

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct teardown *unfinished;

/* Aborting also ends a kernel that waits for a peer, and between calls loses nothing. */
static void *tear_down(void *argument)
{
    const struct teardown *teardown = argument;
    bool entered = pgs_context_enter(&(struct pgs_context){.handle = teardown->context}, NULL);
    if (!teardown->comm || pgs_nccl.ncclCommAbort(teardown->comm) == ncclSuccess)
        pgs_driver.cuStreamSynchronize(teardown->stream);
    pgs_driver.cuStreamDestroy(teardown->stream);
    if (entered)
        pgs_context_leave(NULL);
    return NULL;
}

static bool start_teardown(struct teardown *teardown)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all); /* the program's signals go to the program's threads */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&teardown->thread, NULL, tear_down, teardown) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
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
    struct teardown here = {clique->context->handle, clique->comm, .stream = clique->stream};
    struct teardown *teardown = malloc(sizeof *teardown);
    if (teardown) {
        *teardown = here;
        if (start_teardown(teardown))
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
