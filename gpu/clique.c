#include "gpu/clique.h"

#include <string.h>

#include "gpu/context.h"
#include "gpu/nccl_library.h"

_Static_assert(sizeof(ncclUniqueId) == PGS_CLIQUE_ID_BYTES, "the id travels as bytes");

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

static bool follow_launch(struct pgs_clique *clique, struct pgs_error *error)
{
    if (!pgs_context_enter(clique->context, error))
        return false;
    clique->launching = false;
    clique->event = pgs_event_record(clique->context, clique->stream, error);
    return pgs_context_leave(error) && clique->event;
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
    ncclResult_t state = ncclSuccess;
    if (!PGS_NCCL(error, ncclCommGetAsyncError, clique->comm, &state) ||
        !pgs_nccl_ok(state, "NCCL", error))
        return PGS_STEP_FAILED;
    if (state == ncclInProgress || !reached)
        return PGS_STEP_IDLE;
    if (clique->launching)
        return follow_launch(clique, error) ? PGS_STEP_IDLE : PGS_STEP_FAILED;
    drop_event(clique);
    return PGS_STEP_DONE;
}

/* ncclCommDestroy may wait for the peers; aborting never does, and between calls loses nothing. */
void pgs_clique_leave(struct pgs_clique *clique)
{
    if (clique->stream && pgs_context_is_alive(clique->context)) {
        bool entered = pgs_context_enter(clique->context, NULL);
        if (!clique->comm || pgs_nccl.ncclCommAbort(clique->comm) == ncclSuccess)
            pgs_driver.cuStreamSynchronize(clique->stream);
        pgs_driver.cuStreamDestroy(clique->stream);
        if (entered)
            pgs_context_leave(NULL);
    }
    drop_event(clique);
    *clique = (struct pgs_clique){0};
}
