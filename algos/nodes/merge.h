/* An alltoall of equal slots with one message from each node to each other node. */
#ifndef PGS_ALGOS_NODES_MERGE_H
#define PGS_ALGOS_NODES_MERGE_H

#include "algos/nodes/pieces.h"

struct pgs_merge {
    size_t slot; /* bytes */
    size_t at;   /* for the functions */
    /* Fills the slot for `rank`. All slots are filled before the first is emptied. */
    void (*fill)(struct pgs_plan *plan, const struct pgs_merge *merge, int rank, char *slot);
    /* Empties the slot from `rank`. */
    void (*empty)(struct pgs_plan *plan, const struct pgs_merge *merge, int rank, const char *slot);
    /* Optional. How much of a slot is filled, judged by its start. Only that crosses the network.
     */
    size_t (*used)(const struct pgs_merge *merge, const char *slot);
};

/* The most slots that any member holds in one scratch area; at least the team's size. */
static inline size_t pgs_merge_slots(const struct pgs_map *map)
{
    return (size_t)(map->nodes + map->most) * (size_t)map->most;
}

/* The moves of the exchange. They use both scratch areas and both sets of shares. */
void pgs_merge_exchange(struct pgs_plan *plan, const struct pgs_merge *merge);

#endif
