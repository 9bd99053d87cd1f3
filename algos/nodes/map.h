/* Which members of a team share a node. */
#ifndef PGS_ALGOS_NODES_MAP_H
#define PGS_ALGOS_NODES_MAP_H

#include "core/engine/team.h"

/* Ranks are the team's. A seat is a member's rank within its node. */
struct pgs_map {
    int size, nodes;
    int most;             /* seats on the fullest node */
    int rank, node, seat; /* this member's */
    int seats;            /* on this node */
    const struct pgs_member *members;
    int *by_node; /* all ranks: node by node, and on each seat by seat */
    int *first;   /* where each node begins in by_node, and then `size` */
    int *seat_of; /* for each rank */
};

/* Fails only for lack of memory; call pgs_map_clear in either case. */
bool pgs_map_fill(struct pgs_map *map, const struct pgs_team *team);
void pgs_map_clear(struct pgs_map *map);

static inline int pgs_map_node_of(const struct pgs_map *map, int rank)
{
    return map->members[rank].node;
}

static inline int pgs_map_seats(const struct pgs_map *map, int node)
{
    return map->first[node + 1] - map->first[node];
}

static inline int pgs_map_rank(const struct pgs_map *map, int node, int seat)
{
    return map->by_node[map->first[node] + seat];
}

/* The member that speaks for a node: the root on its own node, and elsewhere the first. */
static inline int pgs_map_leader(const struct pgs_map *map, int node, int root)
{
    return root >= 0 && pgs_map_node_of(map, root) == node ? root : pgs_map_rank(map, node, 0);
}

/* The nodes also form a ring, in which the first follows the last. */

/* The node `distance` >= -nodes places after `node`. */
static inline int pgs_map_after(const struct pgs_map *map, int node, int distance)
{
    return (node + distance + map->nodes) % map->nodes;
}

/* The members of `count` nodes in a row, from `node` on. */
static inline size_t pgs_map_span(const struct pgs_map *map, int node, int count)
{
    int end = node + count;
    int beyond = end > map->nodes ? map->size + map->first[end - map->nodes] : map->first[end];
    return (size_t)(beyond - map->first[node]);
}

/* The member `index` places after the first of `node`. */
static inline int pgs_map_rank_from(const struct pgs_map *map, int node, int index)
{
    return map->by_node[(map->first[node] + index) % map->size];
}

/* This node's part of the binomial tree that grows from the root's node. It heads `span` nodes in a
 * row, and its children lie 1, 2, 4, ... < span places after it. */
struct pgs_limb {
    int parent; /* a node; -1 at the top */
    int span;
};

struct pgs_limb pgs_map_limb(const struct pgs_map *map, int root);

/* The nodes that the child at `distance` heads. */
static inline int pgs_limb_child_span(struct pgs_limb limb, int distance)
{
    return limb.span - distance < distance ? limb.span - distance : distance;
}

/* The largest power of two that is at most `value`, or 0. */
static inline int pgs_power_of_two_within(int value)
{
    return value > 0 ? 1 << (31 - __builtin_clz((unsigned)value)) : 0;
}

#endif
