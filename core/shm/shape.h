/* The shape of a team on its node: a tree for what may travel in any order, and a row of groups for
 * reductions, which must go from rank to rank. */
#ifndef PGS_CORE_SHM_SHAPE_H
#define PGS_CORE_SHM_SHAPE_H

#include "core/shm/tree.h"

/* Ends a list of ranks. */
#define PGS_NO_MORE_RANKS (-1)

/* Consecutive ranks that share their domains, as far as the placement allows. The groups form a
 * tree of their own, with the last at the top. */
struct pgs_rank_group {
    int first, size;
    int parent, depth;
};

/* Into how many parts so many ranks are cut, so that a slot has a long piece for each of a part. */
static inline int pgs_parts_for(int ranks)
{
    return ranks <= 32 ? 1 : (ranks + 15) / 16;
}

struct pgs_shape {
    int size;
    struct pgs_place *places; /* of each rank; the caller fills them, and building spoils them */
    struct pgs_branch *branches;
    int *rank_at;
    struct pgs_rank_group *groups;
    int group_count, smallest_group;

    /* For one rank. */
    int own_group;
    int *neighbours;    /* in the tree */
    int *group_readers; /* in its own group, the next, and those just below */
};

/* Takes a zeroed shape, which must be freed even after a failure. */
bool pgs_shape_allocate(struct pgs_shape *shape, int size);
void pgs_shape_free(struct pgs_shape *shape);

/* Pure. */
void pgs_shape_build(struct pgs_shape *shape, int rank);

#endif
