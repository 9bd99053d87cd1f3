#include "shim/teams/set_up.h"

#include <errno.h>
#include <stdlib.h>

#include "algos/nodes/nodes.h"
#include "algos/select/select.h"
#include "algos/shm/shm.h"
#include "core/settings/settings.h"
#include "core/shm/pool.h"
#include "gpu/gpu.h"

/* Setting a team up costs about as much as a hundred small calls or a few large ones. A call earns
 * one credit towards PGSHIM_WARMUP, and one more for each so many bytes. */
#define BYTES_PER_CREDIT (32 * PGS_KIB)

/* Ranks may disagree on the bytes, so they vote on their credit, at times that only the number of
 * calls decides: after this share of the warm-up, after all of it, and after the long warm-up. */
#define EARLY_SHARE 16

/* A program that frees its communicators soon after each warms up would lose time on every one. So
 * after a few in a row that did not live to repay their set-up, the next must warm up for longer.
 */
#define PAYBACK_FACTOR 8
#define WASTED_LIMIT 3
#define LONG_WARM_UP 32

/* Likewise, after this many in a row were freed without a single collective, the next waits for its
 * first even where there is no warm-up. */
#define UNUSED_LIMIT 64

static atomic_int wasted_set_ups, unused_teams;

/* It comes with the team of MPI_COMM_WORLD, which is the first. */
static struct pgs_slot_pool pool = PGS_CLOSED_SLOT_POOL;

static void leave_to_host(struct pgs_team *team, const char *reason)
{
    team->state = PGS_TEAM_HOST_ONLY;
    team->facts.host_reason = reason;
}

/* Every message of pgshim's own on a communicator comes after this. */
static bool all_run_pgshim(struct pgs_team *team)
{
    if (!team->warm_up.members_checked && !pgs_team_is_within_job(team)) {
        team->facts.foreign = true;
        leave_to_host(team, "reaches outside WORLD");
    }
    team->warm_up.members_checked = true;
    return !team->facts.foreign;
}

static const char *build(struct pgs_team *team)
{
    if (pgs_settings.disable)
        return "PGSHIM_DISABLE";
    const char *reason = pgs_team_meet(team);
    if (!reason && team->comm == MPI_COMM_WORLD && pool.seat.count == 0)
        pgs_slot_pool_open(&pool, team);
    if (!reason)
        reason = pgs_shm_create(team, &pool);
    if (!reason && team->facts.nodes > 1 && !pgs_team_all_agree(team, pgs_nodes_create(team)))
        reason = "no memory";
    return reason;
}

void pgs_team_set_up(struct pgs_team *team)
{
    if (team->state != PGS_TEAM_COLD || !all_run_pgshim(team))
        return;
    int64_t began = pgs_now();
    int programs_errno = errno;
    const char *reason = build(team);
    errno = programs_errno;
    team->warm_up.repaid_at = began + (pgs_now() - began) * PAYBACK_FACTOR;
    if (reason) {
        leave_to_host(team, reason);
        pgs_nodes_destroy(team);
        pgs_shm_destroy(team);
        return;
    }
    team->state = PGS_TEAM_READY;
    team->facts.host_reason = NULL;
    team->select = pgs_select;
}

void pgs_team_set_up_if_wanted(struct pgs_team *team)
{
    if (team->state == PGS_TEAM_COLD && all_run_pgshim(team) &&
        pgs_team_all_agree(team, unused_teams < UNUSED_LIMIT))
        pgs_team_set_up(team);
}

static bool votes_to_set_up(struct pgs_team *team)
{
    const size_t calls = team->warm_up.calls;
    const size_t usual = pgs_settings.warmup;
    if (calls < pgs_max(team->warm_up.next_vote, usual / EARLY_SHARE) || !all_run_pgshim(team))
        return false;
    team->warm_up.next_vote = calls < usual ? usual : usual * LONG_WARM_UP;
    size_t needed = wasted_set_ups < WASTED_LIMIT ? usual : usual * LONG_WARM_UP;
    return pgs_team_all_agree(team, team->warm_up.credit >= needed);
}

/* Of one block. An alltoallv has no size that the ranks agree on, but the vote needs none. */
static size_t bytes_moved(const struct pgs_op *op, int ranks)
{
    return pgs_coll_is_ragged_alltoall(op->coll) ? pgs_buffer_bytes(&op->recv) / (size_t)ranks
                                                 : op->bytes;
}

void pgs_team_warm_up(struct pgs_team *team, const struct pgs_op *op, bool urgent)
{
    bool ranks_meet =
        !(pgs_coll_is_rooted(op->coll) || pgs_coll_scans(op->coll)) || team->facts.size == 1;
    if (urgent && !all_run_pgshim(team))
        return;
    if (ranks_meet && (urgent || votes_to_set_up(team))) {
        pgs_team_set_up(team);
        return;
    }
    team->warm_up.calls++;
    team->warm_up.credit += 1 + bytes_moved(op, team->facts.size) / BYTES_PER_CREDIT;
}

bool pgs_team_is_overdue(const struct pgs_team *team)
{
    return team->state == PGS_TEAM_COLD && team->warm_up.calls > pgs_settings.warmup;
}

void pgs_team_tear_down(struct pgs_team *team)
{
    if (team->state == PGS_TEAM_READY && team->warm_up.calls > 0)
        wasted_set_ups = pgs_now() < team->warm_up.repaid_at ? wasted_set_ups + 1 : 0;
    bool used = team->queues[PGS_COLLECTIVE].issued > 0 || team->warm_up.calls > 0;
    unused_teams = used ? 0 : unused_teams + (unused_teams < UNUSED_LIMIT);
    pgs_gpu_team_destroy(team);
    pgs_nodes_destroy(team);
    pgs_shm_destroy(team);
    pgs_team_leave(team);
    free(team->choices);
    team->choices = NULL;
}

void pgs_teams_release_memory(void)
{
    pgs_slot_pool_close(&pool);
}
