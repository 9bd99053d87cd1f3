/* How the MPI door waits for its own messages, and what it does when a poll finds none. */
#ifndef PGS_SHIM_MPI_AWAIT_H
#define PGS_SHIM_MPI_AWAIT_H

#include "algos/messages/messages.h"
#include "core/engine/hook.h"
#include "shim/mpi/handles.h"
#include "shim/mpi/polls.h"

/* The requests that a call will wait for as well. */
struct pgs_mpi_rest {
    const MPI_Request *handles;
    int count;
};

/* What a wait is for. With a request, it is ended if it can never end by itself. */
struct pgs_mpi_awaited {
    struct pgs_team *team;
    enum pgs_request_kind kind;
    int peer, tag;
    struct pgs_mpi_request *request; /* or NULL */
    bool alone;                      /* nobody but its peer could end the wait */
    bool with_host;                  /* one of the host's requests could */
    struct pgs_error *error;         /* without a request: gets what ends the wait for nothing */
    struct pgs_mpi_rest rest;
    struct pgs_any_of any_of; /* the requests of which any would end it, unless `with_host` */
};

/* Moves messages until `is_over` says so, and explains a timeout. */
void pgs_mpi_await(bool (*is_over)(void *context), void *context, struct pgs_mpi_awaited awaited);

void pgs_mpi_await_request(struct pgs_mpi_request *request, struct pgs_mpi_rest rest);

/* Polls for a moment, and returns whether the request is done. */
PGS_INLINE bool pgs_mpi_hope_for(struct pgs_mpi_request *request)
{
    pgs_message_show_wait(&request->request, true);
    bool done = pgs_message_hope(&request->request);
    pgs_message_show_wait(&request->request, false);
    return done;
}

PGS_INLINE void pgs_mpi_wait_among(struct pgs_mpi_request *request, struct pgs_mpi_rest rest)
{
    if (pgs_mpi_is_pending(request) && !pgs_mpi_hope_for(request))
        pgs_mpi_await_request(request, rest);
}

PGS_INLINE void pgs_mpi_wait_for(struct pgs_mpi_request *request)
{
    pgs_mpi_wait_among(request, (struct pgs_mpi_rest){0});
}

static inline struct pgs_mpi_awaited pgs_mpi_awaited_of(struct pgs_mpi_request *request, bool alone)
{
    const struct pgs_request *own = &request->request;
    return (struct pgs_mpi_awaited){own->task.team, own->kind, own->peer,
                                    own->tag,       request,   .alone = alone};
}

extern PGS_THREAD_LOCAL struct pgs_pace pgs_mpi_pace_of_misses;

void pgs_mpi_serve_others(void);

/* For a test or a probe that has found nothing. The program may do nothing else, so this keeps the
 * host going too, and gives up the core if need be. */
PGS_INLINE void pgs_mpi_note_miss(void)
{
    pgs_messages_note_miss();
    if (PGS_UNLIKELY(pgs_pace_is_due(&pgs_mpi_pace_of_misses) || pgs_job.crowded ||
                     atomic_load_explicit(&pgs_expects_one_sided, memory_order_relaxed)))
        pgs_mpi_serve_others();
}

/* A host's call would also have served the peers that need it. */
PGS_INLINE void pgs_mpi_keep_pace(void)
{
    if (pgs_pace_is_due(&pgs_pace_of_calls))
        pgs_host_keep_pace_of_calls();
}

/* For a call that has waited for messages, or would have. A host's would also have taken in what
 * was sent before on other communicators (polls.h). */
PGS_INLINE void pgs_mpi_note_completion(void)
{
    pgs_mpi_set_may_lag(true);
    pgs_message_counts_as_work();
    pgs_mpi_keep_pace();
}

/* The error of a message, and the communicator whose handler gets it once the request is gone.
 * `by_handle` tells that the call which found it names no communicator. */
struct pgs_mpi_failure {
    MPI_Comm comm; /* MPI_COMM_NULL if the error is only returned */
    struct pgs_error error;
};

PGS_COLD void pgs_mpi_note_failure(struct pgs_mpi_failure *failure,
                                   const struct pgs_mpi_request *request, bool by_handle);
PGS_COLD int pgs_mpi_raise_failure(const char *call, const struct pgs_mpi_failure *failure);

#endif
