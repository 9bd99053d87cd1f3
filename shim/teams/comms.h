/* The team of each communicator. It is made with the communicator if pgshim may carry its messages,
 * and otherwise when its first collective needs it. */
#ifndef PGS_SHIM_TEAMS_COMMS_H
#define PGS_SHIM_TEAMS_COMMS_H

#include "core/engine/team.h"
#include "core/types/predefined.h"

/* An attribute of the communicator owns its record, and a cache finds it without the host. Records
 * are recycled but never freed, so a thread may look at any that the cache has ever held. */
struct pgs_comm_record {
    _Atomic uintptr_t handle;  /* 0 while the record is spare */
    _Atomic uintptr_t carried; /* the same if pgshim carries its messages; 0 outside pgs_carriers */
    atomic_bool freed;         /* by the program; the host may delete the attribute later */
    /* Only then may a call run on what the cache says. Any other may be a host's hidden copy, first
     * seen in a delete callback. The host would drop the attribute in silence, and give the handle
     * to another. */
    bool seen_made;
    struct pgs_team team;
    struct pgs_comm_record *next_made, *next_spare, *next_carrier;
};

#define PGS_COMM_CACHE_BITS 8

extern struct pgs_comm_record *_Atomic pgs_comm_cache[1 << PGS_COMM_CACHE_BITS];

PGS_INLINE struct pgs_comm_record *pgs_comm_cached_record(MPI_Comm comm)
{
    struct pgs_comm_record *record =
        pgs_comm_cache[pgs_handle_hash((uintptr_t)comm, PGS_COMM_CACHE_BITS)];
    return record && comm && record->handle == (uintptr_t)comm ? record : NULL;
}

/* NULL says nothing: ask pgs_comm_team. */
PGS_INLINE struct pgs_team *pgs_comm_cached_team(MPI_Comm comm)
{
    struct pgs_comm_record *record = pgs_comm_cached_record(comm);
    return record && record->seen_made ? &record->team : NULL;
}

/* All communicators whose messages pgshim carries, in chains that change under pgs_lock. */
extern struct pgs_comm_record *_Atomic pgs_carriers[1 << PGS_COMM_CACHE_BITS];

PGS_INLINE struct pgs_comm_record *_Atomic *pgs_carrier_chain(MPI_Comm comm)
{
    return &pgs_carriers[pgs_handle_hash((uintptr_t)comm, PGS_COMM_CACHE_BITS)];
}

struct pgs_team *pgs_comm_find_carrier(MPI_Comm comm);

/* The team if pgshim carries the messages, or else NULL. It takes any handle, even an invalid one.
 */
PGS_INLINE struct pgs_team *pgs_comm_carrier(MPI_Comm comm)
{
    struct pgs_comm_record *first = *pgs_carrier_chain(comm);
    if (!first || !comm)
        return NULL;
    return PGS_LIKELY(first->carried == (uintptr_t)comm) ? &first->team
                                                         : pgs_comm_find_carrier(comm);
}

/* For the report: why the host has the messages of a valid communicator. */
const char *pgs_comm_why_not_carried(MPI_Comm comm);

/* On success *team is NULL, on all ranks, if the host must have the call. */
bool pgs_comm_team(MPI_Comm comm, struct pgs_team **team, const char **reason,
                   struct pgs_error *error);

/* Whether pgs_comm_created has anything to do. */
extern bool pgs_comms_are_tracked;

/* Collective, for a communicator that has just been made; or MPI_COMM_NULL. */
void pgs_comm_created(MPI_Comm comm);

/* Bracket the freeing of a communicator, whose attribute callbacks may still call collectives. */
struct pgs_comm_freeing {
    MPI_Comm outer;
    struct pgs_comm_record *record; /* or NULL */
    /* The host has raised an error about the handle. The call returns `code`, and needs no end. */
    bool refused;
    int code;
};
struct pgs_comm_freeing pgs_comm_free_begin(MPI_Comm comm);
void pgs_comm_free_end(struct pgs_comm_freeing freeing, bool succeeded);

/* Collective over WORLD, which it sets up; and local. `objection` is why the host must have all
 * communicators' messages, or NULL. */
void pgs_comms_start(const char *objection);
void pgs_comms_stop(void);

#endif
