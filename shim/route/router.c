#include "shim/route/router.h"

#include <stdlib.h>

#include "algos/nodes/nodes.h"
#include "algos/shm/shm.h"
#include "core/settings/settings.h"
#include "gpu/gpu.h"
#include "shim/host_bugs.h"

/* Setting a team up costs about as much as a thousand small calls or a few megabytes. A call
 * counts towards the warm-up once, and once more for each so many bytes. */
#define BYTES_PER_COLD_CALL (32 * PGS_KIB)

/* A program that frees its communicators soon after each warms up would lose time on every one. So
 * after a few in a row that did not live to repay their set-up, the next must warm up for longer.
 */
#define PAYBACK_FACTOR 8
#define WASTED_LIMIT 3
#define LONG_WARM_UP 32

static atomic_int wasted_set_ups;

static const char *build(struct pgs_team *team)
{
    if (pgs_settings.disable)
        return "PGSHIM_DISABLE";
    const char *reason = pgs_team_meet(team);
    if (!reason)
        reason = pgs_shm_create(team);
    if (!reason && team->facts.nodes > 1 && !pgs_team_all_agree(team, pgs_nodes_create(team)))
        reason = "no memory";
    return reason;
}

void pgs_router_set_up(struct pgs_team *team)
{
    if (team->state != PGS_TEAM_COLD)
        return;
    int64_t began = pgs_now();
    team->host_reason = build(team);
    team->repaid_at = began + (pgs_now() - began) * PAYBACK_FACTOR;
    team->state = team->host_reason ? PGS_TEAM_HOST_ONLY : PGS_TEAM_READY;
    if (team->host_reason) {
        pgs_nodes_destroy(team);
        pgs_shm_destroy(team);
    }
}

void pgs_router_tear_down(struct pgs_team *team)
{
    if (team->state == PGS_TEAM_READY && team->cold_calls > 0)
        wasted_set_ups = pgs_now() < team->repaid_at ? wasted_set_ups + 1 : 0;
    pgs_gpu_team_destroy(team);
    pgs_nodes_destroy(team);
    pgs_shm_destroy(team);
    pgs_team_leave(team);
    free(team->choices);
    team->choices = NULL;
}

static bool has_warmed_up(struct pgs_team *team, const struct pgs_op *op)
{
    if (team->comm == MPI_COMM_WORLD || pgs_must_not_use_host(op) || pgs_host_may_break(team, op) ||
        team->cold_calls >= pgs_settings.warmup * LONG_WARM_UP)
        return true;
    if (team->cold_calls >= pgs_settings.warmup && !team->warms_up_long) {
        if (pgs_team_all_agree(team, wasted_set_ups < WASTED_LIMIT))
            return true;
        team->warms_up_long = true;
    }
    team->cold_calls += 1 + op->bytes / BYTES_PER_COLD_CALL;
    return false;
}

static const struct pgs_algorithm *choose(struct pgs_team *team, const struct pgs_op *op)
{
    const struct pgs_algorithm *algorithm = pgs_select(op, &team->facts);
    if (algorithm == &pgs_algorithm_host && team->facts.nodes == 1 && pgs_host_may_break(team, op))
        return pgs_select_shm(op, &team->facts);

    if (!team->choices)
        team->choices = calloc(1, sizeof *team->choices);
    if (team->choices && algorithm != &pgs_algorithm_host)
        team->choices->last[op->coll] = (struct pgs_choice){op->bytes, op->reduction, algorithm};
    return algorithm;
}

void pgs_route_afresh(struct pgs_task *task, struct pgs_team *team, const struct pgs_op *op,
                      const struct pgs_algorithm *host)
{
    if (team->state == PGS_TEAM_COLD && has_warmed_up(team, op))
        pgs_router_set_up(team);
    const struct pgs_algorithm *algorithm =
        team->state == PGS_TEAM_READY ? choose(team, op) : &pgs_algorithm_host;
    if (algorithm != &pgs_algorithm_host) {
        pgs_task_init(task, team, op, algorithm);
        return;
    }
    pgs_task_init(task, team, op, host);
    if (team->state == PGS_TEAM_READY)
        task->detail = "selection rules";
    else
        task->detail = team->state == PGS_TEAM_COLD ? "new communicator" : team->host_reason;
}
