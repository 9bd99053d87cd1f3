/* The one owner of the engine's start and end, whichever door asks for them. */
#ifndef PGS_SHIM_RUNTIME_H
#define PGS_SHIM_RUNTIME_H

#include "core/error.h"

/* From a successful start until MPI ends. It is true under PGSHIM_DISABLE too. */
extern bool pgs_running;

/* Whether calls that the host runs need watching: CPUs are short, or a report or a timeout is asked
 * for. */
extern bool pgs_mpi_monitored;

/* Whether a report is asked for, but neither a trace nor a timeout. */
extern bool pgs_mpi_only_counts;

/* Whether the MPI door carries messages, or has done so; and whether it also needs no report of
 * them and no timeout. */
extern bool pgs_mpi_carries, pgs_mpi_carries_unwatched;

/* Optional, before the host's MPI_Init: does what takes longer once the host has its threads. */
void pgs_runtime_before_init(void);

/* Collective over WORLD the first time, once MPI runs; later calls do nothing. The engine stops by
 * itself when MPI_Finalize deletes the attributes of MPI_COMM_SELF, after the program's own.
 * `with_mpi` tells that MPI has only just started, so that the program has sent nothing yet. */
bool pgs_runtime_start(bool with_mpi, struct pgs_error *error);

/* Collective over WORLD, after that: starts what process groups need. The second is local, and
 * destroys them all. */
bool pgs_runtime_start_groups(struct pgs_error *error);
void pgs_runtime_stop_groups(void);

/* Must precede the host's MPI_Finalize. Everything still works afterwards, but on the program's
 * threads alone. */
void pgs_runtime_before_finalize(void);

/* Sets the function that frees the MPI door's staged requests when the engine stops. */
void pgs_runtime_at_stop(void (*function)(void));

#endif
