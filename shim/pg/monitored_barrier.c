/* A barrier in which every member tells every other, so that each can name those that are missing.
 * It takes n - 1 messages from each member and does not wait for the group's pending work. */
#include "core/engine/wait.h"
#include "shim/pg/group.h"
#include "shim/pg/types.h"

static enum pgs_step poll_arrivals(void *team)
{
    struct pgs_rank_list late = {0};
    /* Leaving before its own notes are taken could keep one back until this rank next calls MPI. */
    bool all_met = pgs_control_list_late(team, &late, NULL) && late.count == 0;
    return all_met || pgs_team_condition(team) ? PGS_STEP_DONE : PGS_STEP_IDLE;
}

pg_status pg_monitored_barrier(pg_group *group, double seconds, int *missing, int *missing_count)
{
    struct pgs_caller caller = {__func__, group};
    if (missing_count)
        *missing_count = 0;
    PGS_PG_TRY(pgs_check_usable(caller));
    PGS_PG_TRY(pgs_check_seconds(caller, seconds));
    struct pgs_team *team = &group->team;
    struct pgs_event event = {__func__, PGS_PATH_HOST, "point-to-point",
                              .began = pgs_reporting ? pgs_report_enter(__func__) : 0,
                              .comm = team->comm};
    struct pgs_rank_list late = {0};
    pg_status status = PG_OK;
    if (!pgs_control_arrive(team))
        status = PGS_PG_FAIL(PG_ERR_HOST, caller, "cannot send to the other members");
    else if (!pgs_wait(poll_arrivals, team, pgs_nanoseconds(seconds)))
        pgs_control_list_late(team, &late, missing);
    else
        status = pgs_check_usable(caller);
    struct pgs_whereabouts named = {0};
    pgs_team_locate(team, &late, &named);
    if (late.count > 0)
        status = PGS_PG_FAIL(PG_ERR_TIMEOUT, caller, "%s did not arrive within %g s%s",
                             pgs_rank_list_text(&late), seconds, pgs_whereabouts_text(&named));
    if (missing_count)
        *missing_count = late.count;
    if (status != PG_OK)
        pgs_control_fail(team, pgs_team_unfinished(team), pg_last_error());
    if (pgs_reporting)
        pgs_report_event(&event);
    return status;
}
