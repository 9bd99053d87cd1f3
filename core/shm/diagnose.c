/* Finds out why a call on the board does not end, and says so. */
#include <stdio.h>

#include "core/machine/process.h"
#include "core/shm/board.h"
#include "core/shm/segment.h"

#define LIVENESS_PERIOD ((int64_t)500 * 1000 * 1000)

/* As in "Reduce of 8 bytes (float32, sum) with root 2". */
static void describe_call(const struct pgs_shm *shm, uint64_t signature, uint64_t bytes, char *text,
                          size_t capacity)
{
    enum pgs_coll coll = pgs_signature_coll(signature);
    int root = (int32_t)(signature >> 32);
    char size[40] = "";
    char reduction[48] = "";
    char rooted[32] = "";
    if (signature & PGS_REFUSED)
        snprintf(size, sizeof size, " with uneven send and receive sizes");
    else if (coll != PGS_BARRIER && (bytes > 0 || !pgs_coll_is_ragged(coll)))
        snprintf(size, sizeof size, " of %llu bytes", (unsigned long long)bytes);
    if (pgs_coll_reduces(coll))
        snprintf(reduction, sizeof reduction, " (%s, %s)", pgs_elem_name((uint8_t)(signature >> 8)),
                 pgs_operator_name((uint8_t)(signature >> 16)));
    if (root != PGS_NO_ROOT)
        snprintf(rooted, sizeof rooted, " with root %d", shm->peers[root].team_rank);
    snprintf(text, capacity, "%s%s%s%s", pgs_coll_title(coll), size, reduction, rooted);
}

void pgs_board_mismatch(struct pgs_task *task, int peer)
{
    const struct pgs_shm *shm = task->team->shm;
    const struct pgs_cell *cell = pgs_board_cell(shm, peer);
    char mine[160];
    char theirs[160];
    describe_call(shm, shm->signature, shm->bytes, mine, sizeof mine);
    describe_call(shm, cell->signature, cell->bytes, theirs, sizeof theirs);
    pgs_fail(&task->error, PGS_ERR_MISMATCH,
             "rank %d called %s, but rank %d called %s; all ranks must make the same call",
             task->team->rank, mine, shm->peers[peer].team_rank, theirs);
}

void pgs_board_spoiled(struct pgs_task *task, int peer)
{
    if (task->error.code == PGS_OK)
        pgs_fail(&task->error, PGS_ERR_PEER, "rank %d could not %s",
                 task->team->shm->peers[peer].team_rank,
                 pgs_coll_reduces(task->op->coll) ? "apply the op" : "read its own buffer");
}

/* NULL while the peer may yet finish the call. */
static const char *why_gone(const struct pgs_shm *shm, int peer, bool check_pid)
{
    const struct pgs_region *region = &shm->regions[peer];
    const char *why = NULL;
    if (region->absence & PGS_GAVE_UP)
        why = "has given up a call on this communicator";
    else if (region->absence & PGS_LEFT)
        why = "has freed the communicator or finalized without making this call";
    else if (check_pid && pgs_process_has_died(region->pid))
        why = "has died";
    /* Read last: a peer that finished the call and only then went away is no loss. */
    return pgs_reaches(region->progress, pgs_progress(shm->call + 1, 0)) ? NULL : why;
}

/* A peer that waits for a slot has not opened its cell either, but is not to blame if some other
 * has not even finished the last call. */
static bool is_absent(const struct pgs_shm *shm, int peer)
{
    return !pgs_cell_is_open(shm, pgs_board_cell(shm, peer)) &&
           (shm->opened || !pgs_reaches(shm->regions[peer].progress, pgs_progress(shm->call, 0)));
}

/* In a tree a rank opens its cell only after others have, so those that wait say that they are
 * here. */
void pgs_shm_list_missing(const struct pgs_task *task, struct pgs_rank_list *missing)
{
    const struct pgs_team *team = task->team;
    const struct pgs_shm *shm = team->shm;
    if (!shm || !shm->regions)
        return;
    if (shm->mine->waiting_call != shm->call)
        shm->mine->waiting_call = shm->call;
    for (int peer = 0; peer < shm->size; peer++) {
        const int team_rank = shm->peers[peer].team_rank;
        if (!is_absent(shm, peer) || shm->regions[peer].waiting_call == shm->call)
            continue;
        const bool is_only_sender =
            pgs_coll_fans_out(task->op->coll) && team_rank == task->op->root;
        if (is_only_sender)
            missing->count = 0;
        pgs_rank_list_add(missing, team->members[team_rank].world_rank);
        if (is_only_sender)
            return;
    }
}

bool pgs_board_inspect(struct pgs_task *task, struct pgs_rank_list *missing)
{
    struct pgs_shm *shm = task->team->shm;
    if (shm->out_of_memory) {
        shm->out_of_memory = false;
        pgs_board_abandon(task);
        return pgs_fail(&task->error, PGS_ERR_NO_MEMORY,
                        "rank %d has no shared memory for one more collective at the same time",
                        task->team->rank);
    }
    int64_t now = pgs_now();
    bool check_pids = shm->same_pids && now - shm->checked_at > LIVENESS_PERIOD;
    if (check_pids)
        shm->checked_at = now;

    struct pgs_rank_list absent = {0};
    struct pgs_rank_list unfinished = {0};
    for (int peer = 0; peer < shm->size; peer++) {
        const struct pgs_cell *cell = pgs_board_cell(shm, peer);
        int team_rank = shm->peers[peer].team_rank;
        if (peer == shm->rank)
            continue;
        bool arrived = pgs_cell_is_open(shm, cell);
        if (arrived && shm->opened && !pgs_cell_matches(shm, cell)) {
            pgs_board_mismatch(task, peer);
            pgs_board_end(task);
            return false;
        }
        const char *why = why_gone(shm, peer, check_pids);
        if (why) {
            pgs_board_abandon(task);
            return pgs_fail(&task->error, PGS_ERR_PEER, "rank %d %s", team_rank, why);
        }
        if (is_absent(shm, peer))
            pgs_rank_list_add(&absent, team_rank);
        else if (!pgs_reaches(shm->regions[peer].progress, pgs_progress(shm->call + 1, 0)))
            pgs_rank_list_add(&unfinished, team_rank);
    }
    pgs_rank_list_merge(missing, absent.count > 0 ? &absent : &unfinished);
    return true;
}

void pgs_shm_list_behind(const struct pgs_shm *shm, struct pgs_rank_list *behind)
{
    for (int peer = 0; shm->regions && peer < shm->size; peer++)
        if (!pgs_reaches(shm->regions[peer].progress, pgs_progress(shm->call + 1, 0)))
            pgs_rank_list_add(behind, shm->peers[peer].team_rank);
}

void pgs_shm_give_up(struct pgs_shm *shm)
{
    if (shm->regions)
        shm->mine->absence |= PGS_GAVE_UP;
}

bool pgs_board_abandon(struct pgs_task *task)
{
    pgs_shm_give_up(task->team->shm);
    return true;
}

bool pgs_shm_claim_voice(struct pgs_shm *shm)
{
    uint64_t mark = pgs_progress(shm->call, 1);
    return !shm->regions || atomic_exchange(&shm->regions[0].voice, mark) != mark;
}
