/* The checks with which a call on a group begins. */
#ifndef PGS_SHIM_PG_GROUP_H
#define PGS_SHIM_PG_GROUP_H

#include "core/float_mode.h"
#include "shim/pg/status.h"
#include "shim/teams/groups.h"

/* Each check includes those above it: the library runs, there is a group, it takes new work. */
pg_status pgs_check_running(const char *call);
pg_status pgs_check_group(struct pgs_caller caller);
PGS_COLD pg_status pgs_group_refuse(struct pgs_caller caller);

PGS_INLINE pg_status pgs_check_usable(struct pgs_caller caller)
{
    if (PGS_LIKELY(caller.group && atomic_load_explicit(&pgs_world, memory_order_acquire) &&
                   !pgs_team_condition(&caller.group->team)))
        return PG_OK;
    pg_status status = pgs_group_refuse(caller);
    if (status == PG_OK)
        __builtin_unreachable();
    return status;
}

/* Checks that the argument `name` is a rank of the caller's group. */
PGS_INLINE pg_status pgs_check_rank(struct pgs_caller caller, const char *name, int rank)
{
    int size = caller.group->team.facts.size;
    if (PGS_UNLIKELY(rank < 0 || rank >= size))
        return PGS_PG_INVALID(caller, "%s is %d, but the group's ranks are 0 to %d", name, rank,
                              size - 1);
    return PG_OK;
}

static inline void pgs_group_set_timeout(pg_group *group, double seconds)
{
    group->timeout = seconds;
    group->limit = pgs_nanoseconds(seconds);
}

/* pg_allgather as a part of the call `name`, which its errors and the report then give. */
pg_status pgs_pg_allgather(const char *name, pg_group *group, const void *in, void *out,
                           size_t count_per_rank, pg_dtype type, pg_work **work);

/* Collective over the members, which are ranks of WORLD. The caller's group is the parent. */
pg_status pgs_pg_make_group(struct pgs_caller caller, const int *world_ranks, int count,
                            const pg_group_options *options, pg_group **made);

#endif
