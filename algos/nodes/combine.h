/* Reduces one vector from each node, between one member of each.
 *
 * The order is a fixed binary tree over the nodes, with the lower nodes on the left. It is the same
 * for every root, lane and length, so all of them give the same bits. */
#ifndef PGS_ALGOS_NODES_COMBINE_H
#define PGS_ALGOS_NODES_COMBINE_H

#include "algos/nodes/partial.h"

/* There is a lane for each seat of the fullest node; on other nodes a seat has several in a row.
 * This returns the first lane of `seat`, or the end of the lanes for the seat after the last. */
static inline int pgs_lane_of_seat(const struct pgs_map *map, int seat)
{
    return (seat * map->most + map->seats - 1) / map->seats;
}

/* In place of a lane: the members are the nodes' leaders. */
#define PGS_LEADERS (-1)

/* Moves that reduce `count` partial elements at `data` among the members that have `lane`. The
 * result replaces them on the root's node, or on all if the call has no root. `spare` is as long.
 */
void pgs_combine(struct pgs_plan *plan, int lane, char *data, char *spare, size_t count);

#endif
