/* The parts of the board's protocol that look at many peers. */
#include "core/shm/board.h"

PGS_INLINE bool has_passed(struct pgs_shm *shm, int rank, uint64_t goal)
{
    struct pgs_peer *peer = &shm->peers[rank];
    /* What is remembered may be so old that it has wrapped around and seems to lie ahead. */
    if (peer->progress - goal <= pgs_progress(2 * PGS_CELLS, 0))
        return true;
    peer->progress = atomic_load_explicit(&shm->regions[rank].progress, memory_order_acquire);
    return pgs_reaches(peer->progress, goal) || pgs_board_not_yet(shm, rank);
}

bool pgs_board_all_passed(struct pgs_shm *shm, uint64_t goal)
{
    uint64_t horizon = pgs_progress(shm->call, PGS_ALL_ROUNDS);
    for (int rank = 0; rank < shm->size; rank++) {
        if (rank == shm->rank)
            continue;
        if (!has_passed(shm, rank, goal))
            return false;
        if (pgs_reaches(horizon, shm->peers[rank].progress))
            horizon = shm->peers[rank].progress;
    }
    shm->horizon = horizon;
    return true;
}

static bool have_passed(struct pgs_shm *shm, const int *ranks, uint64_t goal)
{
    for (; *ranks != PGS_NO_MORE_RANKS; ranks++)
        if (!has_passed(shm, *ranks, goal))
            return false;
    return true;
}

bool pgs_board_readers_passed(struct pgs_shm *shm, const struct pgs_slot_use *use)
{
    if (use->readers == PGS_ALL_PEERS)
        return pgs_board_all_passed(shm, use->progress);
    return have_passed(shm, use->readers, use->progress) &&
           (!use->more_readers || have_passed(shm, use->more_readers, use->progress));
}

/* Of two ranks that open their cells and then look at each other's, one sees the other. A
 * read-modify-write would order as much, but it would take the line away from its readers. */
static void order_glances(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

PGS_INLINE bool glance_at(struct pgs_task *task, struct pgs_shm *shm, int peer)
{
    const struct pgs_cell *cell = pgs_board_cell(shm, peer);
    if (peer == shm->rank || !pgs_cell_is_open(shm, cell))
        return true;
    if (!pgs_cell_matches(shm, cell)) {
        pgs_board_mismatch(task, peer);
        return false;
    }
    shm->peers[peer].progress = pgs_progress(shm->call, 0);
    return true;
}

bool pgs_board_glance(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    bool only_root = pgs_coll_fans_in(task->op->coll);
    int first = only_root ? task->op->root : 0;
    int end = only_root ? first + 1 : shm->size;
    order_glances();
    for (int peer = first; peer < end; peer++)
        if (!glance_at(task, shm, peer))
            return false;
    return true;
}

void pgs_board_glance_around(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    const int *peer = shm->shape.neighbours;
    order_glances();
    while (*peer != PGS_NO_MORE_RANKS && glance_at(task, shm, *peer))
        peer++;
}
