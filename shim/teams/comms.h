/* The team of each communicator, made when its first collective needs it. */
#ifndef PGS_SHIM_TEAMS_COMMS_H
#define PGS_SHIM_TEAMS_COMMS_H

#include "core/engine/team.h"
#include "core/types/predefined.h"

/* An attribute of the communicator owns its record, and a cache finds it without the host. Records
 * are recycled but never freed, so a thread may look at any that the cache has ever held. */
struct pgs_comm_record {
    _Atomic uintptr_t handle; /* 0 while the record is spare */
    struct pgs_team team;
    struct pgs_comm_record *next_made, *next_spare;
};

#define PGS_COMM_CACHE_BITS 8

extern struct pgs_comm_record *_Atomic pgs_comm_cache[1 << PGS_COMM_CACHE_BITS];

/* NULL says nothing: ask pgs_comm_team. */
PGS_INLINE struct pgs_team *pgs_comm_cached_team(MPI_Comm comm)
{
    struct pgs_comm_record *record =
        pgs_comm_cache[pgs_handle_hash((uintptr_t)comm, PGS_COMM_CACHE_BITS)];
    return record && comm && record->handle == (uintptr_t)comm ? &record->team : NULL;
}

/* On success *team is NULL, on all ranks, if the host must have the call. */
bool pgs_comm_team(MPI_Comm comm, struct pgs_team **team, const char **reason,
                   struct pgs_error *error);

/* Whether a new communicator does without a warm-up. A timeout needs that too, since it names the
 * missing ranks from shared memory. */
extern bool pgs_comms_set_up_at_once;

/* Collective, for a communicator that has just been made; or MPI_COMM_NULL. */
void pgs_comm_created(MPI_Comm comm);

/* Bracket the freeing of a communicator, whose attribute callbacks may still call collectives. */
MPI_Comm pgs_comm_free_begin(MPI_Comm comm);
void pgs_comm_free_end(MPI_Comm outer);

/* Collective over WORLD, which it sets up; and local. */
void pgs_comms_start(void);
void pgs_comms_stop(void);

#endif
