#include "core/shm/shape.h"

#include <stdlib.h>

#define RANK_RADIX 8

/* Each child reads a whole result from its parent's caches. */
#define GROUP_RADIX 4

/* Where fewer ranks in a row share a domain, as when they are dealt out in turn, groups ignore it.
 */
#define SHORTEST_RUN 4

bool pgs_shape_allocate(struct pgs_shape *shape, int size)
{
    const size_t count = (size_t)size;
    shape->size = size;
    shape->places = calloc(count, sizeof *shape->places);
    /* Their second halves hold the tree of groups while it is built. */
    shape->branches = calloc(2 * count, sizeof *shape->branches);
    shape->rank_at = calloc(2 * count, sizeof *shape->rank_at);
    shape->groups = calloc(count, sizeof *shape->groups);
    shape->neighbours = calloc(count, sizeof *shape->neighbours);
    shape->group_readers = calloc(count, sizeof *shape->group_readers);
    return shape->places && shape->branches && shape->rank_at && shape->groups &&
           shape->neighbours && shape->group_readers;
}

void pgs_shape_free(struct pgs_shape *shape)
{
    free(shape->places);
    free(shape->branches);
    free(shape->rank_at);
    free(shape->groups);
    free(shape->neighbours);
    free(shape->group_readers);
}

/* The first rank before `end` that lies in another domain than rank `first`. */
static int end_of_run(const struct pgs_shape *shape, int level, int first, int end)
{
    int rank = first + 1;
    while (rank < end && shape->places[rank].domain[level] == shape->places[first].domain[level])
        rank++;
    return rank;
}

static void add_even_groups(struct pgs_shape *shape, int first, int end)
{
    for (int parts = pgs_parts_for(end - first); parts > 0; parts--) {
        int size = (end - first) / parts;
        shape->groups[shape->group_count++] = (struct pgs_rank_group){first, .size = size};
        if (size < shape->smallest_group)
            shape->smallest_group = size;
        first += size;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): only PGS_PLACE_LEVELS deep */
static void add_groups(struct pgs_shape *shape, int level, int first, int end)
{
    if (level == PGS_PLACE_LEVELS) {
        add_even_groups(shape, first, end);
        return;
    }
    int runs = 0;
    for (int rank = first; rank < end; rank = end_of_run(shape, level, rank, end))
        runs++;
    const bool cuts = runs * SHORTEST_RUN <= end - first;
    for (int next; first < end; first = next) {
        next = cuts ? end_of_run(shape, level, first, end) : end;
        add_groups(shape, level + 1, first, next);
    }
}

/* The tree has its first member on top, so the groups enter it backwards. */
static void join_groups(struct pgs_shape *shape)
{
    const int last = shape->group_count - 1;
    struct pgs_place *places = shape->places;
    for (int group = 0; group <= last; group++)
        places[group] = places[shape->groups[group].first];
    for (int group = 0; group < last - group; group++) {
        struct pgs_place place = places[group];
        places[group] = places[last - group];
        places[last - group] = place;
    }
    struct pgs_branch *branches = shape->branches + shape->size;
    int *order = shape->rank_at + shape->size;
    pgs_tree_build(places, last + 1, GROUP_RADIX, branches, order);
    shape->groups[last].parent = -1;
    for (int position = 1; position <= last; position++) {
        struct pgs_rank_group *group = &shape->groups[last - order[position]];
        group->parent = last - branches[order[position]].parent;
        group->depth = shape->groups[group->parent].depth + 1;
    }
}

static void list_neighbours(struct pgs_shape *shape, int me)
{
    int *next = shape->neighbours;
    for (int rank = 0; rank < shape->size; rank++)
        if (shape->branches[rank].parent == me || shape->branches[me].parent == rank)
            *next++ = rank;
    *next = PGS_NO_MORE_RANKS;
}

static void list_group_readers(struct pgs_shape *shape, int me)
{
    int own = shape->group_count - 1;
    while (shape->groups[own].first > me)
        own--;
    shape->own_group = own;
    int *next = shape->group_readers;
    for (int index = 0; index < shape->group_count; index++) {
        const struct pgs_rank_group *group = &shape->groups[index];
        if (index != own && index != own + 1 && group->parent != own)
            continue;
        /* Groups of one size cut their data alike, so a member has a single partner in the other.
         */
        const bool in_pairs = index != own && group->size == shape->groups[own].size;
        const int partner = group->first + me - shape->groups[own].first;
        for (int rank = group->first; rank < group->first + group->size; rank++)
            if (in_pairs ? rank == partner : rank != me)
                *next++ = rank;
    }
    *next = PGS_NO_MORE_RANKS;
}

void pgs_shape_build(struct pgs_shape *shape, int rank)
{
    pgs_tree_build(shape->places, shape->size, RANK_RADIX, shape->branches, shape->rank_at);
    shape->group_count = 0;
    shape->smallest_group = shape->size;
    add_groups(shape, 0, 0, shape->size);
    join_groups(shape);
    list_neighbours(shape, rank);
    list_group_readers(shape, rank);
}
