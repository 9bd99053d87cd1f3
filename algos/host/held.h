/* Under PGS_QUIRK_WILDCARD_IS_LOST, the host never sees a receive from any source. It is held here
 * until a probe finds its message, and then posted for that message alone. Later receives that
 * could take the same message are held too, so that the earliest still wins. Thread-safe. */
#ifndef PGS_ALGOS_HOST_HELD_H
#define PGS_ALGOS_HOST_HELD_H

#include "core/engine/task.h"
#include "core/engine/team.h"

struct PGS_MAY_ALIAS pgs_held {
    const struct pgs_team *team; /* NULL unless it is held */
    int source, tag;
    struct pgs_held *earlier, *later;
};

/* Holds the receive if it must be held. Call it in the order of the team's receives. */
bool pgs_held_begin(struct pgs_held *held, const struct pgs_team *team, int source, int tag);

/* Whether its message has come; `source` and `tag` are then the message's. Post it before
 * pgs_held_end, which lets the later ones look. */
bool pgs_held_find(struct pgs_held *held, int *source, int *tag);
void pgs_held_end(struct pgs_held *held);

#endif
