/* Groups from communicators, and communicators from groups. */
#include <stdlib.h>

#include "core/host/job.h"
#include "pg_mpi.h"
#include "shim/pg/group.h"
#include "shim/teams/comms.h"

/* `ranks` has room for twice the communicator's size. */
static pg_status make_from(struct pgs_caller caller, MPI_Comm comm, int size, int *ranks,
                           const pg_group_options *options, pg_group **group)
{
    int *world_ranks = ranks + size;
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    MPI_Group members;
    PMPI(Comm_group)(comm, &members);
    PMPI(Group_translate_ranks)(members, size, ranks, pgs_job.group, world_ranks);
    PMPI(Group_free)(&members);
    for (int rank = 0; rank < size; rank++)
        if (world_ranks[rank] == MPI_UNDEFINED)
            return PGS_PG_INVALID(caller, "rank %d of `comm` is outside MPI_COMM_WORLD", rank);
    return pgs_pg_make_group(caller, world_ranks, size, options, group);
}

pg_status pg_group_from_comm(MPI_Comm comm, const pg_group_options *options, pg_group **group)
{
    struct pgs_caller caller = {__func__, NULL};
    if (group)
        *group = NULL;
    PGS_PG_TRY(pgs_check_running(__func__));
    if (!group)
        return PGS_PG_INVALID(caller, "`group` is NULL");
    if (comm == MPI_COMM_NULL || !comm)
        return PGS_PG_INVALID(caller, "`comm` is MPI_COMM_NULL");
    int inter;
    int size;
    struct pgs_error error;
    if (!pgs_host_ok(PMPI(Comm_test_inter)(comm, &inter), "reading `comm`", &error))
        return pgs_pg_pass_on(caller, &error);
    if (inter)
        return PGS_PG_INVALID(caller, "`comm` is an intercommunicator; merge it first");
    PMPI(Comm_size)(comm, &size);

    int *ranks = calloc(2 * (size_t)size, sizeof *ranks);
    if (!ranks)
        return PGS_PG_NO_MEMORY(caller);
    pg_status status = make_from(caller, comm, size, ranks, options, group);
    free(ranks);
    return status;
}

pg_status pg_group_to_comm(pg_group *group, MPI_Comm *comm)
{
    struct pgs_caller caller = {__func__, group};
    PGS_PG_TRY(pgs_check_group(caller));
    if (!comm)
        return PGS_PG_INVALID(caller, "`comm` is NULL");
    *comm = MPI_COMM_NULL;
    /* A negative tag sets this apart from the groups that other threads make from this one. */
    struct pgs_membership members = {group->world_ranks, group->team.facts.size, group, -1};
    struct pgs_error error;
    if (!pgs_comm_make(&members, comm, &error))
        return pgs_pg_pass_on(caller, &error);
    MPI_Errhandler handler;
    PMPI(Comm_get_errhandler)(MPI_COMM_WORLD, &handler);
    PMPI(Comm_set_errhandler)(*comm, handler);
    PMPI(Errhandler_free)(&handler);
    pgs_comm_created(*comm);
    return PG_OK;
}
