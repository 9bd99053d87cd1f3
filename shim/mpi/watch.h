/* Watching over a call that waits: it waits politely, and PGSHIM_TIMEOUT explains it if it is
 * stuck. */
#ifndef PGS_SHIM_MPI_WATCH_H
#define PGS_SHIM_MPI_WATCH_H

#include "core/engine/hook.h"
#include "shim/mpi/call.h"

struct pgs_mpi_watch {
    struct pgs_blocked blocked; /* first, so that the hook's pointer is one to the watch */
    const char *name;
    const struct pgs_mpi_call *call; /* may be NULL */
    int64_t began;
    int first_pending; /* of the call's requests */
    bool warned;
    char comm_name[MPI_MAX_OBJECT_NAME];
};

/* Bracket the forwarding of a call. On a host without a hook, the first also does the waiting. */
void pgs_mpi_watch_begin(struct pgs_mpi_watch *watch, const struct pgs_mpi_call *call);
void pgs_mpi_watch_end(struct pgs_mpi_watch *watch, int code);

/* Bracket and count a call that is not described. `created` is its new communicator, or NULL. */
void pgs_mpi_blocking_begin(struct pgs_mpi_watch *watch, const char *name);
void pgs_mpi_blocking_end(struct pgs_mpi_watch *watch, const MPI_Comm *created);

/* Explains the timeout of one of pgshim's own collectives, and returns only if it should go on. */
PGS_COLD void pgs_mpi_task_timed_out(const struct pgs_task *task, const char *name,
                                     const char *missing_ranks);

#endif
