/* A tree over a node's ranks: they meet first within an L3 cache, then within a NUMA node, then
 * within a package, so that one edge leaves each domain. */
#ifndef PGS_CORE_SHM_TREE_H
#define PGS_CORE_SHM_TREE_H

#include "core/machine/topology.h"

/* Rank 0 is the top. In depth-first order a rank comes just before its descendants, so its first
 * child is at position + 1 and each next one `weight` further on. */
struct pgs_branch {
    int parent;   /* -1 at the top */
    int position; /* in depth-first order */
    int weight;   /* ranks in this subtree, with this one */
};

/* Fills branches[rank], and rank_at[position], for `size` ranks. At most `radix` >= 2 ranks meet in
 * one place. Pure. */
void pgs_tree_build(const struct pgs_place *places, int size, int radix,
                    struct pgs_branch *branches, int *rank_at);

#endif
