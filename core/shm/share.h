/* How the members of a team come to share memory on each node, and how much they may. */
#ifndef PGS_CORE_SHM_SHARE_H
#define PGS_CORE_SHM_SHARE_H

#include "core/engine/team.h"

/* Count memory against PGSHIM_SHM_LIMIT, if it fits or in any case; and undo that. */
bool pgs_shm_book(size_t bytes);
void pgs_shm_overbook(size_t bytes);
void pgs_shm_unbook(size_t bytes);

/* A rank's place among the members on its node, in the team's order. */
struct pgs_seat {
    int index, count;
    int first; /* the team rank at index 0 */
};

struct pgs_seat pgs_seat_in(const struct pgs_team *team);

/* A sparse file with a part for each seat. */
struct pgs_sharing {
    size_t bytes;
    size_t own_offset, own_bytes; /* reserved at once, and so on this rank's NUMA node */

    /* Writes the own part, which peers may read once all have returned. Takes NULL for a rank that
     * is alone on its node, and says whether this rank is ready. */
    bool (*attach)(void *context, char *memory);
    void *context;
};

/* Collective, after pgs_team_meet. Returns NULL, or on all members the reason why they share
 * nothing. After a success, a rank that got memory has booked its own bytes. */
const char *pgs_shm_share(struct pgs_team *team, const struct pgs_sharing *sharing);

#endif
