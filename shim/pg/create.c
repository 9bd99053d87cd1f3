/* Making groups. */
#include <stdlib.h>

#include "core/host/job.h"
#include "core/settings/settings.h"
#include "shim/pg/group.h"
#include "shim/pg/types.h"

static pg_status read_options(struct pgs_caller caller, const pg_group_options *given,
                              pg_group_options *options)
{
    *options = (pg_group_options)PG_GROUP_OPTIONS_INIT;
    if (!given)
        return PG_OK;
    PGS_PG_TRY(pgs_check_options(caller, given, sizeof *options, "PG_GROUP_OPTIONS_INIT"));
    if (!(given->timeout >= 0))
        return PGS_PG_INVALID(caller, "options->timeout is %g; pass seconds, 0 or PG_FOREVER",
                              given->timeout);
    *options = *given;
    return PG_OK;
}

static double inherited_timeout(const pg_group *parent)
{
    if (!parent)
        parent = atomic_load(&pgs_world);
    if (parent)
        return parent->timeout;
    return pgs_settings.timeout > 0 ? pgs_settings.timeout : PG_FOREVER;
}

pg_status pgs_pg_make_group(struct pgs_caller caller, const int *world_ranks, int count,
                            const pg_group_options *given, pg_group **made)
{
    pg_group_options options;
    PGS_PG_TRY(read_options(caller, given, &options));
    int rank = 0;
    while (rank < count && world_ranks[rank] != pgs_job.rank)
        rank++;
    if (rank == count)
        return PGS_PG_INVALID(caller, "this rank is not in `ranks`; only members call");

    struct pgs_membership members = {world_ranks, count, caller.group, options.tag};
    struct pgs_error error;
    if (!(*made = pgs_group_make(&members, options.name, &error)))
        return pgs_pg_pass_on(caller, &error);
    pgs_group_set_timeout(*made,
                          options.timeout > 0 ? options.timeout : inherited_timeout(caller.group));
    return PG_OK;
}

static pg_status check_list(struct pgs_caller caller, const int *ranks, int count)
{
    int size = caller.group->team.facts.size;
    if (!ranks)
        return PGS_PG_INVALID(caller, "`ranks` is NULL");
    if (count < 1 || count > size)
        return PGS_PG_INVALID(caller, "count is %d, but must be from 1 to %d", count, size);
    for (int i = 0; i < count; i++)
        PGS_PG_TRY(pgs_check_rank(caller, "an entry of `ranks`", ranks[i]));

    bool *listed = calloc((size_t)size, sizeof *listed);
    if (!listed)
        return PGS_PG_NO_MEMORY(caller);
    int at = 0;
    for (; at < count && !listed[ranks[at]]; at++)
        listed[ranks[at]] = true;
    free(listed);
    return at == count ? PG_OK : PGS_PG_INVALID(caller, "`ranks` lists %d twice", ranks[at]);
}

static pg_status check_parent(struct pgs_caller caller, pg_group **group)
{
    if (group)
        *group = NULL;
    PGS_PG_TRY(pgs_check_group(caller));
    return group ? PG_OK : PGS_PG_INVALID(caller, "`group` is NULL");
}

pg_status pg_group_create(pg_group *parent, const int *ranks, int count,
                          const pg_group_options *options, pg_group **group)
{
    struct pgs_caller caller = {__func__, parent};
    PGS_PG_TRY(check_parent(caller, group));
    PGS_PG_TRY(check_list(caller, ranks, count));
    int *world_ranks = malloc((size_t)count * sizeof *world_ranks);
    if (!world_ranks)
        return PGS_PG_NO_MEMORY(caller);
    for (int i = 0; i < count; i++)
        world_ranks[i] = parent->world_ranks[ranks[i]];
    pg_status status = pgs_pg_make_group(caller, world_ranks, count, options, group);
    free(world_ranks);
    return status;
}

struct choice {
    int color, key, rank;
};

static int by_key_then_rank(const void *left, const void *right)
{
    const struct choice *a = left;
    const struct choice *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* `choices` and `world_ranks` have room for the whole parent. A bad color fails on all ranks. */
static pg_status split(struct pgs_caller caller, pg_group *parent, struct choice mine,
                       struct choice *choices, int *world_ranks, const pg_group_options *options,
                       pg_group **group)
{
    int size = parent->team.facts.size;
    PGS_PG_TRY(pgs_pg_allgather(caller.call, parent, &mine, choices, sizeof mine, PG_UINT8, NULL));
    qsort(choices, (size_t)size, sizeof *choices, by_key_then_rank);
    int count = 0;
    for (int i = 0; i < size; i++) {
        if (choices[i].color < 0 && choices[i].color != PG_NO_COLOR)
            return PGS_PG_INVALID(caller, "rank %d has color %d; pass 0 or more, or PG_NO_COLOR",
                                  choices[i].rank, choices[i].color);
        if (choices[i].color == mine.color)
            world_ranks[count++] = parent->world_ranks[choices[i].rank];
    }
    if (mine.color == PG_NO_COLOR)
        return PG_OK;
    return pgs_pg_make_group(caller, world_ranks, count, options, group);
}

pg_status pg_group_split(pg_group *parent, int color, int key, const pg_group_options *options,
                         pg_group **group)
{
    struct pgs_caller caller = {__func__, parent};
    PGS_PG_TRY(check_parent(caller, group));
    PGS_PG_TRY(pgs_check_usable(caller));
    size_t size = (size_t)parent->team.facts.size;
    struct choice mine = {color, key, parent->team.rank};
    struct choice *choices = malloc(size * sizeof *choices);
    int *world_ranks = malloc(size * sizeof *world_ranks);
    pg_status status = choices && world_ranks
                           ? split(caller, parent, mine, choices, world_ranks, options, group)
                           : PGS_PG_NO_MEMORY(caller);
    free(choices);
    free(world_ranks);
    return status;
}
