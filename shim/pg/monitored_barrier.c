/* A barrier in which every member tells every other, so that each can name those that are missing.
 * It takes n - 1 messages from each member and does not wait for the group's pending work. */
#include "core/engine/hook.h"
#include "core/engine/wait.h"
#include "shim/pg/group.h"
#include "shim/pg/types.h"

struct barrier {
    struct pgs_team *team;
    int64_t limit;
};

static enum pgs_step poll_arrivals(void *context)
{
    const struct barrier *barrier = context;
    struct pgs_rank_list late = {0}, lost = {0};
    /* Leaving before its own notes are taken could keep one back until this rank next calls MPI. */
    const bool all_met = pgs_control_list_late(barrier->team, &late, NULL) && late.count == 0;
    /* With a limit, the wait for the late goes on, so that it can name all that are missing. */
    if (late.count == 0 || barrier->limit == PGS_FOREVER)
        pgs_control_list_lost(barrier->team, &lost);
    return all_met || lost.count > 0 || pgs_team_condition(barrier->team) ? PGS_STEP_DONE
                                                                          : PGS_STEP_IDLE;
}

static pg_status check_none_lost(struct pgs_caller caller, struct pgs_team *team)
{
    struct pgs_rank_list lost = {0};
    PGS_PG_TRY(pgs_check_usable(caller));
    pgs_host_catch_up(); /* a member's news may be queued behind its arrival */
    pgs_control_list_lost(team, &lost);
    return lost.count == 0 ? PG_OK
                           : PGS_PG_FAIL(PG_ERR_PEER, caller, "%s gave up or destroyed the group",
                                         pgs_rank_list_text(&lost));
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
    const int64_t limit = pgs_nanoseconds(seconds);
    pg_status status = PG_OK;
    if (!pgs_control_arrive(team))
        status = PGS_PG_FAIL(PG_ERR_HOST, caller, "cannot send to the other members");
    else if (!pgs_wait(poll_arrivals, &(struct barrier){team, limit}, limit))
        pgs_control_list_late(team, &late, missing);
    else
        status = check_none_lost(caller, team);
    struct pgs_whereabouts named = {0};
    pgs_team_locate(team, &late, &named);
    if (late.count > 0)
        status = PGS_PG_FAIL(PG_ERR_TIMEOUT, caller, "%s did not arrive within %g s%s",
                             pgs_rank_list_text(&late), seconds, pgs_whereabouts_text(&named));
    if (missing_count)
        *missing_count = late.count;
    if (status != PG_OK)
        pgs_control_leave_barrier(team, pg_last_error());
    if (pgs_reporting)
        pgs_report_event(&event);
    return status;
}
