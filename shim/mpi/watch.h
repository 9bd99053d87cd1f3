/* Watching over a call that waits: it waits politely, and PGSHIM_TIMEOUT explains it if it is
 * stuck. */
#ifndef PGS_SHIM_MPI_WATCH_H
#define PGS_SHIM_MPI_WATCH_H

#include "core/engine/doorbell.h"
#include "core/engine/hook.h"
#include "core/engine/request.h"
#include "core/engine/stopwatch.h"
#include "shim/mpi/call.h"
#include "shim/teams/comms.h"

struct pgs_mpi_watch {
    struct pgs_blocked blocked; /* first, so that the hook's pointer is one to the watch */
    const char *name;
    const struct pgs_mpi_call *call;       /* may be NULL */
    const struct pgs_team *team;           /* of its communicator under a timeout, or NULL */
    struct pgs_stopwatch stopwatch;        /* under a timeout */
    int64_t entered;                       /* for the report, in a call that is not described */
    struct pgs_shm *shm;                   /* where a collective was announced, or NULL */
    const struct pgs_team *carrier;        /* of the message that timed out, or NULL */
    const struct pgs_mpi_request *awaited; /* that message, or NULL */
    bool is_on, keeps_vigil;               /* in a call that is not described */
    bool warned;
    char comm_name[MPI_MAX_OBJECT_NAME];
};

/* Bracket the forwarding of a call. It calls nothing that could change the call's outcome. */
void pgs_mpi_watch_begin(struct pgs_mpi_watch *watch, const struct pgs_mpi_call *call);
void pgs_mpi_watch_end(struct pgs_mpi_watch *watch, int code);

/* For the start of a call that is not described. It may flush one-sided access, so it rings. */
PGS_INLINE bool pgs_mpi_blocking_needs_care(void)
{
    pgs_doorbell_ring(PGS_BELL_HOST);
    return pgs_mpi_monitored || pgs_comms_are_tracked;
}

/* Bracket and count a call that is not described. `created` is its new communicator, or NULL. */
void pgs_mpi_blocking_begin(struct pgs_mpi_watch *watch, const char *name);
void pgs_mpi_blocking_end(struct pgs_mpi_watch *watch, const MPI_Comm *created);

/* Explain a timeout, and return only if the wait should go on. */
PGS_COLD void pgs_mpi_watch_timed_out(struct pgs_mpi_watch *watch);
PGS_COLD void pgs_mpi_request_timed_out(struct pgs_request *request, const char *name);

#endif
