/* Sorts a team's members by node. */
#include "algos/nodes/map.h"

#include <stdlib.h>

bool pgs_map_fill(struct pgs_map *map, const struct pgs_team *team)
{
    const struct pgs_member *members = team->members;
    int size = team->facts.size;
    int nodes = team->facts.nodes;
    *map = (struct pgs_map){.size = size,
                            .nodes = nodes,
                            .most = team->facts.most_per_node,
                            .rank = team->rank,
                            .node = members[team->rank].node,
                            .members = members,
                            .by_node = calloc((size_t)size, sizeof(int)),
                            .first = calloc((size_t)nodes + 1, sizeof(int)),
                            .seat_of = calloc((size_t)size, sizeof(int))};
    if (!map->by_node || !map->first || !map->seat_of)
        return false;

    for (int rank = 0; rank < size; rank++)
        map->seat_of[rank] = map->first[members[rank].node + 1]++;
    for (int node = 0; node < nodes; node++)
        map->first[node + 1] += map->first[node];
    for (int rank = 0; rank < size; rank++)
        map->by_node[map->first[members[rank].node] + map->seat_of[rank]] = rank;
    map->seat = map->seat_of[map->rank];
    map->seats = pgs_map_seats(map, map->node);
    return true;
}

void pgs_map_clear(struct pgs_map *map)
{
    free(map->by_node);
    free(map->first);
    free(map->seat_of);
}

struct pgs_limb pgs_map_limb(const struct pgs_map *map, int root)
{
    int place = pgs_map_after(map, map->node, -pgs_map_node_of(map, root));
    if (place == 0)
        return (struct pgs_limb){.parent = -1, .span = map->nodes};
    int distance = place & -place;
    int left = map->nodes - place;
    return (struct pgs_limb){.parent = pgs_map_after(map, map->node, -distance),
                             .span = left < distance ? left : distance};
}
