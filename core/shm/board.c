/* The parts of the board's protocol that look at every peer. */
#include "core/shm/board.h"

bool pgs_board_refresh(struct pgs_shm *shm, uint64_t goal)
{
    uint64_t horizon = pgs_progress(shm->call, PGS_ALL_ROUNDS);
    for (int rank = 0; rank < shm->size; rank++) {
        struct pgs_peer *peer = &shm->peers[rank];
        if (rank == shm->rank)
            continue;
        /* What is remembered may be so old that it has wrapped around and seems to lie ahead. */
        if (peer->progress - goal > pgs_progress(2 * PGS_CELLS, 0)) {
            peer->progress =
                atomic_load_explicit(&shm->regions[rank].progress, memory_order_acquire);
            if (!pgs_reaches(peer->progress, goal))
                return pgs_board_not_yet(shm, rank);
        }
        if (pgs_reaches(horizon, peer->progress))
            horizon = peer->progress;
    }
    shm->horizon = horizon;
    return true;
}

bool pgs_board_glance(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    bool only_root = pgs_coll_fans_in(task->op->coll);
    int first = only_root ? task->op->root : 0;
    int end = only_root ? first + 1 : shm->size;

    /* Of two ranks that open their cells and then look at each other's, one sees the other. A
     * read-modify-write would order as much, but it would take the line away from its readers. */
    atomic_thread_fence(memory_order_seq_cst);
    for (int peer = first; peer < end; peer++) {
        const struct pgs_cell *cell = pgs_board_cell(shm, peer);
        if (peer == shm->rank || !pgs_cell_is_open(shm, cell))
            continue;
        if (!pgs_cell_matches(shm, cell)) {
            pgs_board_mismatch(task, peer);
            return false;
        }
        shm->peers[peer].progress = pgs_progress(shm->call, 0);
    }
    return true;
}
