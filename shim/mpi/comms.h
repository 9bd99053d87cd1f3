/* The team of each communicator, made when its first collective needs it. */
#ifndef PGS_SHIM_MPI_COMMS_H
#define PGS_SHIM_MPI_COMMS_H

#include "core/engine/team.h"
#include "shim/mpi/predefined.h"

/* An attribute of the communicator owns its record, and a cache finds it without the host. Records
 * are recycled but never freed, so a thread may look at any that the cache has ever held. */
struct pgs_mpi_comm {
    _Atomic uintptr_t handle; /* 0 while the record is spare */
    struct pgs_team team;
    struct pgs_mpi_comm *next_made, *next_spare;
};

#define PGS_COMM_CACHE_BITS 8

extern struct pgs_mpi_comm *_Atomic pgs_mpi_comm_cache[1 << PGS_COMM_CACHE_BITS];

/* NULL says nothing: ask pgs_mpi_team. */
PGS_INLINE struct pgs_team *pgs_mpi_cached_team(MPI_Comm comm)
{
    struct pgs_mpi_comm *record =
        pgs_mpi_comm_cache[pgs_handle_hash((uintptr_t)comm, PGS_COMM_CACHE_BITS)];
    return record && comm && record->handle == (uintptr_t)comm ? &record->team : NULL;
}

/* An MPI error code. On success *team is NULL, on all ranks, if the host must have the call. */
int pgs_mpi_team(MPI_Comm comm, struct pgs_team **team, const char **reason);

/* Collective. A timeout names the missing ranks from a team's shared memory, so with one in force
 * a new communicator is set up at once. Takes MPI_COMM_NULL too. */
void pgs_mpi_comm_created(MPI_Comm comm);

/* Bracket the freeing of a communicator, whose attribute callbacks may still call collectives. */
MPI_Comm pgs_mpi_comm_free_begin(MPI_Comm comm);
void pgs_mpi_comm_free_end(MPI_Comm outer);

void pgs_mpi_comms_start(void);
void pgs_mpi_comms_stop(void);

#endif
