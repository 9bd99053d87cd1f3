/* What the report needs to know of communicators and windows. Each thread asks the host once, and
 * keeps the answers until some handle may have changed its meaning. */
#ifndef PGS_CORE_REPORT_COMMS_H
#define PGS_CORE_REPORT_COMMS_H

#include "core/report/tally.h"
#include "core/types/predefined.h"

extern atomic_uint pgs_comms_epoch;

/* Call it when a communicator or a window is made, freed or named. */
void pgs_report_forget_comms(void);

PGS_COLD void pgs_known_comm_learn(struct pgs_known_comm *known, MPI_Comm comm);

PGS_INLINE struct pgs_known_comm *pgs_known_place(struct pgs_tally *tally, uintptr_t handle)
{
    return &tally->comms[pgs_handle_hash(handle, PGS_KNOWN_COMM_BITS)];
}

PGS_INLINE bool pgs_is_known(const struct pgs_known_comm *known, uintptr_t handle)
{
    return known->handle == handle &&
           known->epoch == atomic_load_explicit(&pgs_comms_epoch, memory_order_relaxed);
}

/* `comm` may be MPI_COMM_NULL. */
PGS_INLINE struct pgs_known_comm *pgs_known_comm(struct pgs_tally *tally, MPI_Comm comm)
{
    struct pgs_known_comm *known = pgs_known_place(tally, (uintptr_t)comm);
    if (PGS_UNLIKELY(!pgs_is_known(known, (uintptr_t)comm)))
        pgs_known_comm_learn(known, comm);
    return known;
}

/* A peer's rank in WORLD, or -1 if it has none. */
int pgs_known_peer_learn(struct pgs_known_comm *known, int peer);

PGS_INLINE int pgs_known_peer(struct pgs_known_comm *known, int peer)
{
    const bool is_known =
        (unsigned)peer < (unsigned)known->peers && known->world_ranks && known->world_ranks[peer];
    return PGS_LIKELY(is_known) ? known->world_ranks[peer] - 2 : pgs_known_peer_learn(known, peer);
}

int pgs_report_comm_peer(MPI_Comm comm, int peer);
int pgs_report_window_peer(MPI_Win window, int peer);

/* Where success does not prove a call's handles valid, the report's questions about them must not
 * reach the program's error handler. These two bracket such questions. */
MPI_Errhandler pgs_report_mute(void);
void pgs_report_unmute(MPI_Errhandler handler);

#endif
