/* A barrier in which every member tells every other, so that each can name those that are missing.
 * It takes n - 1 messages from each member and does not wait for the group's pending work. */
#include "core/engine/wait.h"
#include "core/report/report.h"
#include "shim/pg/roll.h"
#include "shim/pg/types.h"

/* Returns how many members are missing, and lists them. */
static int list_missing(pg_group *group, struct pgs_rank_list *list, int *missing)
{
    for (int rank = 0; rank < group->team.facts.size; rank++) {
        if (pgs_roll_has_arrived(group, rank))
            continue;
        if (missing)
            missing[list->count] = rank;
        pgs_rank_list_add(list, rank);
    }
    return list->count;
}

static pg_status await_all(struct pgs_caller caller, pg_group *group, double seconds, int *missing,
                           int *missing_count)
{
    struct pgs_waiter waiter = {0};
    int size = group->team.facts.size;
    int present = 0;
    do {
        pgs_roll_serve();
        while (present < size && pgs_roll_has_arrived(group, present))
            present++;
        /* Leaving sooner could keep a note back until this rank next calls MPI. */
        if (present == size && pgs_roll_arrival_delivered(group))
            return PG_OK;
        PGS_PG_TRY(pgs_check_usable(caller));
    } while (!pgs_wait(&waiter) || pgs_waited(&waiter) < seconds);

    struct pgs_rank_list list = {0};
    if (list_missing(group, &list, missing) == 0)
        return PG_OK;
    if (missing_count)
        *missing_count = list.count;
    return PGS_PG_FAIL(PG_ERR_TIMEOUT, caller, "%s did not arrive within %g s",
                       pgs_rank_list_text(&list), seconds);
}

pg_status pg_monitored_barrier(pg_group *group, double seconds, int *missing, int *missing_count)
{
    struct pgs_caller caller = {__func__, group};
    if (missing_count)
        *missing_count = 0;
    PGS_PG_TRY(pgs_check_usable(caller));
    PGS_PG_TRY(pgs_check_seconds(caller, seconds));
    int64_t began = pgs_now();
    pg_status status = pgs_roll_arrive(caller, group);
    if (status == PG_OK)
        status = await_all(caller, group, seconds, missing, missing_count);
    if (status != PG_OK)
        pgs_group_fail(group, pgs_group_unfinished(group), pg_last_error());
    else if (pgs_reporting)
        pgs_report_event(&(struct pgs_event){.call = __func__,
                                             .path = PGS_PATH_HOST,
                                             .detail = "point-to-point",
                                             .began = began,
                                             .comm = group->team.comm});
    return status;
}
