/* Making groups. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/hook.h"
#include "core/host/job.h"
#include "core/settings/settings.h"
#include "shim/pg/group.h"
#include "shim/pg/roll.h"
#include "shim/pg/thread.h"
#include "shim/route/router.h"

/* Reads options that may come from a newer header: members that this version does not know must be
 * zero. */
static pg_status read_options(struct pgs_caller caller, const pg_group_options *given,
                              pg_group_options *options)
{
    enum {
        LARGEST = 4096
    };
    *options = (pg_group_options)PG_GROUP_OPTIONS_INIT;
    if (!given)
        return PG_OK;
    if (given->size < sizeof *options || given->size > LARGEST)
        return PGS_PG_INVALID(caller, "options->size is %zu; start from PG_GROUP_OPTIONS_INIT",
                              given->size);
    for (size_t at = sizeof *options; at < given->size; at++)
        if (((const char *)given)[at])
            return PGS_PG_INVALID(caller, "the options need a newer pgshim than " PACKAGE_VERSION);
    if (!(given->timeout >= 0))
        return PGS_PG_INVALID(caller, "options->timeout is %g; pass seconds, 0 or PG_FOREVER",
                              given->timeout);
    *options = *given;
    return PG_OK;
}

/* Creations that run at once must differ in their tag, so it mixes all that tells them apart. The
 * program's own tag is added last: two that are close never collide. */
static int creation_tag(const pg_group *parent, const int *world_ranks, int count, int tag)
{
    const unsigned tags = PGS_TAG_TEAM_FIRST - PGS_TAG_GROUP_FIRST;
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = parent ? parent->id * odd : 0;
    for (int i = 0; i < count; i++)
        hash = (hash + (uint64_t)world_ranks[i]) * odd;
    return PGS_TAG_GROUP_FIRST + (int)(((hash >> 32) + (unsigned)tag) % tags);
}

/* On the hidden communicator, never the parent's: Open MPI sends tagged messages for this, which a
 * pending receive for any tag would swallow. */
pg_status pgs_comm_make(struct pgs_caller caller, const int *world_ranks, int count, int tag,
                        MPI_Comm *comm)
{
    MPI_Group members;
    int code = PMPI(Group_incl)(pgs_job.group, count, world_ranks, &members);
    PGS_PG_TRY(pgs_pg_check_host(caller, code, "MPI_Group_incl"));
    tag = creation_tag(caller.group, world_ranks, count, tag);
    code = PGS_POLITELY(PMPI(Comm_create_group)(pgs_job.comm, members, tag, comm));
    PMPI(Group_free)(&members);
    return pgs_pg_check_host(caller, code, "MPI_Comm_create_group");
}

static double inherited_timeout(const pg_group *parent)
{
    if (!parent)
        parent = atomic_load(&pgs_world);
    if (parent)
        return pgs_group_timeout(parent);
    return pgs_settings.timeout > 0 ? pgs_settings.timeout : PG_FOREVER;
}

static pg_group *allocate(const int *world_ranks, int count)
{
    pg_group *group = calloc(1, sizeof *group);
    if (!group)
        return NULL;
    group->references = 1;
    group->doomed = UINT64_MAX;
    group->world_ranks = malloc((size_t)count * sizeof *world_ranks);
    if (!group->world_ranks) {
        pgs_group_release(group);
        return NULL;
    }
    memcpy(group->world_ranks, world_ranks, (size_t)count * sizeof *world_ranks);
    return group;
}

/* Collective: everything that asynchronous work could not wait for later. */
static pg_status meet(struct pgs_caller caller, pg_group *group, const char *name)
{
    static atomic_uint made;
    struct pgs_team *team = &group->team;
    group->id = (uint64_t)pgs_job.rank << 32 | ++made;
    int code = PGS_POLITELY(PMPI(Bcast)(&group->id, 1, MPI_UINT64_T, 0, team->comm));
    PGS_PG_TRY(pgs_pg_check_host(caller, code, "MPI_Bcast"));

    if (name)
        snprintf(group->name, sizeof group->name, "%s", name);
    else
        snprintf(group->name, sizeof group->name, "group %u.%u", (unsigned)(group->id >> 32),
                 (unsigned)group->id);
    PMPI(Comm_set_name)(team->comm, group->name);

    /* No member gets past the vote, and sends a note, before all can take one. */
    int mine[] = {pgs_roll_join(group), pgs_thread_runs()};
    int all[2];
    code = PGS_POLITELY(PMPI(Allreduce)(mine, all, 2, MPI_INT, MPI_MIN, team->comm));
    if (code != MPI_SUCCESS || !all[0]) {
        pgs_roll_leave(group);
        PGS_PG_TRY(pgs_pg_check_host(caller, code, "MPI_Allreduce"));
        return PGS_PG_FAIL(PG_ERR_NO_MEMORY, caller, "a member is out of memory");
    }
    group->threaded = all[1];
    pgs_router_set_up(team);
    return PG_OK;
}

pg_status pgs_group_make(struct pgs_caller caller, const int *world_ranks, int count,
                         const pg_group_options *given, pg_group **made)
{
    pg_group_options options;
    PGS_PG_TRY(read_options(caller, given, &options));
    int rank = 0;
    while (rank < count && world_ranks[rank] != pgs_job.rank)
        rank++;
    if (rank == count)
        return PGS_PG_INVALID(caller, "this rank is not in `ranks`; only members call");

    pg_group *group = allocate(world_ranks, count);
    if (!group)
        return PGS_PG_NO_MEMORY(caller);
    group->timeout = options.timeout > 0 ? options.timeout : inherited_timeout(caller.group);

    MPI_Comm comm;
    pg_status status = pgs_comm_make(caller, world_ranks, count, options.tag, &comm);
    if (status == PG_OK) {
        PMPI(Comm_set_errhandler)(comm, MPI_ERRORS_RETURN);
        pgs_team_init(&group->team, comm, rank, count);
        status = meet(caller, group, options.name);
        if (status != PG_OK)
            PMPI(Comm_free)(&comm);
    }
    if (status != PG_OK) {
        pgs_group_release(group);
        return status;
    }
    pgs_group_register(group);
    *made = group;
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
    pg_status status = pgs_group_make(caller, world_ranks, count, options, group);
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
    PGS_PG_TRY(pg_allgather(parent, &mine, choices, sizeof mine, PG_UINT8, NULL));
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
    return pgs_group_make(caller, world_ranks, count, options, group);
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
