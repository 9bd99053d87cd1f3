/* What a program may ask of a group, and do to it, without the other members. */
#include "shim/pg/group.h"

#include "core/engine/wait.h"

pg_status pgs_check_running(const char *call)
{
    struct pgs_caller caller = {call, NULL};
    if (!atomic_load(&pgs_world))
        return PGS_PG_FAIL(PG_ERR_STATE, caller,
                           "called before pg_init, or after pg_finalize or MPI_Finalize");
    return PG_OK;
}

pg_status pgs_check_group(struct pgs_caller caller)
{
    PGS_PG_TRY(pgs_check_running(caller.call));
    return caller.group ? PG_OK : PGS_PG_INVALID(caller, "the group is NULL");
}

pg_status pgs_group_refuse(struct pgs_caller caller)
{
    PGS_PG_TRY(pgs_check_group(caller));
    if (pgs_team_condition(&caller.group->team) & PGS_TEAM_FAILED)
        return PGS_PG_FAIL(PG_ERR_GROUP_FAILED, caller, "the group has failed (%s)",
                           caller.group->control.failure);
    return PGS_PG_FAIL(PG_ERR_STATE, caller, "the group is being destroyed");
}

static bool exists(const char *call, const pg_group *group)
{
    return pgs_check_group((struct pgs_caller){call, group}) == PG_OK;
}

pg_group *pg_world(void)
{
    return pgs_check_running(__func__) == PG_OK ? atomic_load(&pgs_world) : NULL;
}

int pg_rank(const pg_group *group)
{
    return exists(__func__, group) ? group->team.rank : PG_NO_RANK;
}

int pg_size(const pg_group *group)
{
    return exists(__func__, group) ? group->team.facts.size : 0;
}

int pg_rank_to_world(const pg_group *group, int rank)
{
    struct pgs_caller caller = {__func__, group};
    if (!exists(__func__, group) || pgs_check_rank(caller, "rank", rank) != PG_OK)
        return PG_NO_RANK;
    return group->world_ranks[rank];
}

int pg_rank_from_world(const pg_group *group, int world_rank)
{
    if (!exists(__func__, group))
        return PG_NO_RANK;
    for (int rank = 0; rank < group->team.facts.size; rank++)
        if (group->world_ranks[rank] == world_rank)
            return rank;
    pgs_pg_explain((struct pgs_caller){__func__, group}, "world rank %d is not a member",
                   world_rank);
    return PG_NO_RANK;
}

const char *pg_group_name(const pg_group *group)
{
    return exists(__func__, group) ? group->control.name : NULL;
}

bool pg_group_has_progress_thread(const pg_group *group)
{
    return exists(__func__, group) && group->team.facts.threaded;
}

bool pg_group_shares_memory(const pg_group *group)
{
    return exists(__func__, group) && group->team.state == PGS_TEAM_READY &&
           group->team.facts.nodes == 1;
}

pg_status pg_group_set_timeout(pg_group *group, double seconds)
{
    struct pgs_caller caller = {__func__, group};
    PGS_PG_TRY(pgs_check_group(caller));
    if (!(seconds > 0))
        return PGS_PG_INVALID(caller, "the timeout is %g; pass seconds above 0, or PG_FOREVER",
                              seconds);
    pgs_group_set_timeout(group, seconds);
    return PG_OK;
}

double pg_group_timeout(const pg_group *group)
{
    return exists(__func__, group) ? group->timeout : 0;
}

pg_status pg_group_set_stream(pg_group *group, void *stream)
{
    PGS_PG_TRY(pgs_check_group((struct pgs_caller){__func__, group}));
    atomic_store_explicit(&group->stream, stream, memory_order_release);
    return PG_OK;
}

pg_status pg_group_set_stream_order(pg_group *group, bool on)
{
    PGS_PG_TRY(pgs_check_group((struct pgs_caller){__func__, group}));
    atomic_store_explicit(&group->stream_order, on, memory_order_release);
    return PG_OK;
}

bool pg_group_stream_order(const pg_group *group)
{
    return exists(__func__, group) && group->stream_order;
}

void *pg_group_stream(const pg_group *group)
{
    return exists(__func__, group) ? atomic_load(&group->stream) : NULL;
}

pg_status pg_group_status(const pg_group *group)
{
    return pgs_check_usable((struct pgs_caller){__func__, group});
}

static pg_status abort_group(const char *call, pg_group *group, const char *reason)
{
    const struct pgs_caller caller = {call, group};
    PGS_PG_TRY(pgs_check_group(caller));
    if (!reason)
        return PGS_PG_INVALID(caller, "the reason is NULL");
    group->control.aborted = true;
    pgs_control_fail(&group->team, pgs_team_unfinished(&group->team), reason);
    pgs_advance_all();
    return PG_OK;
}

pg_status pg_group_abort(pg_group *group)
{
    return abort_group(__func__, group, "pg_group_abort was called");
}

pg_status pg_group_abort_because(pg_group *group, const char *reason)
{
    return abort_group(__func__, group, reason);
}

pg_status pg_group_destroy(pg_group *group)
{
    struct pgs_caller caller = {__func__, group};
    struct pgs_error error;
    PGS_PG_TRY(pgs_check_group(caller));
    if (group == pgs_world)
        return PGS_PG_INVALID(caller, "only pg_finalize destroys the world");
    if (pgs_group_destroy(group, &error))
        return PG_OK;
    return pgs_pg_pass_on(
        (struct pgs_caller){__func__, error.code == PGS_ERR_INVALID ? NULL : group}, &error);
}
