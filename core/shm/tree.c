/* Builds the tree from the bottom: sort the ranks by domain, then join the subtrees in each. */
#include "core/shm/tree.h"

#include <string.h>

struct shaping {
    const struct pgs_place *places;
    int radix;
    struct pgs_branch *branches;
    int *rank_at;
};

/* Moves up, in their order, the ranks at [first, end) that share a domain with the first of them.
 * Returns the position after the last. */
static int bring_together(const struct shaping *shaping, int level, int first, int end)
{
    int *rank_at = shaping->rank_at;
    int domain = shaping->places[rank_at[first]].domain[level];
    int next = first + 1;
    for (int position = next; position < end; position++) {
        int rank = rank_at[position];
        if (shaping->places[rank].domain[level] != domain)
            continue;
        memmove(&rank_at[next + 1], &rank_at[next], (size_t)(position - next) * sizeof(int));
        rank_at[next++] = rank;
    }
    return next;
}

/* Hangs up to radix - 1 of the subtrees that follow under the one at `position`. Returns the
 * position after them. */
static int join_group(const struct shaping *shaping, int position, int end)
{
    int head = shaping->rank_at[position];
    int *weight = &shaping->branches[head].weight;
    for (int met = 1; met < shaping->radix && position + *weight < end; met++) {
        struct pgs_branch *child = &shaping->branches[shaping->rank_at[position + *weight]];
        child->parent = head;
        *weight += child->weight;
    }
    return position + *weight;
}

/* Makes one tree of the ranks at [first, end), which share every domain above `level`. */
/* NOLINTNEXTLINE(misc-no-recursion): only PGS_PLACE_LEVELS deep */
static void shape_domain(const struct shaping *shaping, int level, int first, int end)
{
    for (int position = first; level < PGS_PLACE_LEVELS && position < end;) {
        int next = bring_together(shaping, level, position, end);
        shape_domain(shaping, level + 1, position, next);
        position = next;
    }
    while (shaping->branches[shaping->rank_at[first]].weight < end - first)
        for (int position = first; position < end;)
            position = join_group(shaping, position, end);
}

void pgs_tree_build(const struct pgs_place *places, int size, int radix,
                    struct pgs_branch *branches, int *rank_at)
{
    for (int rank = 0; rank < size; rank++) {
        branches[rank] = (struct pgs_branch){.parent = -1, .weight = 1};
        rank_at[rank] = rank;
    }
    shape_domain(&(struct shaping){places, radix, branches, rank_at}, 0, 0, size);
    for (int position = 0; position < size; position++)
        branches[rank_at[position]].position = position;
}
