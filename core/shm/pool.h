/* The pool: a few rings of large slots that all teams of a process share.
 *
 * A team borrows a ring for a call whose rounds outgrow its small slots, and keeps it until another
 * team needs it. That team may take it once all ranks have finished the last call that used it. The
 * cell tells readers which ring a call is in, so the ranks need not agree.
 *
 * Threads may run calls of many teams at once, in another order on each rank. Then every ring could
 * be lent to a call that waits for a peer, whose rings are lent to other calls. So the last ring is
 * *ordered*: it goes only to a call that all ranks have come to, and to those in the order of their
 * seats. Such a call waits for no lower seat, so no circle can form.
 *
 * That leaves a root whose receivers wait until it has gone on. For this each team has a spare ring
 * in its own segment, which has no pages until a call has waited too long. */
#ifndef PGS_CORE_SHM_POOL_H
#define PGS_CORE_SHM_POOL_H

#include "core/shm/board.h"
#include "core/shm/share.h"

struct pgs_slot_pool {
    const char *failure; /* why there is no pool, or NULL */
    char *memory; /* the rings of all the node's ranks; NULL for a rank that is alone there */
    struct pgs_seat seat;

    atomic_bool locked; /* guards the rest, and every loan */
    int reserved;       /* rings that have their pages, apart from the ordered one */
    bool has_ordered_ring;
    struct pgs_loan loans[PGS_POOL_RINGS];
    struct pgs_loan *spares; /* of the teams whose spare rings have pages */
    int spare_count;
    int64_t relieved_at; /* when a call last got the ordered ring or a spare one */
};

#define PGS_CLOSED_SLOT_POOL          \
    {                                 \
        .failure = "no shared memory" \
    }

/* Collective over a team of all ranks, after pgs_team_meet and before any team gets its segment. */
void pgs_slot_pool_open(struct pgs_slot_pool *pool, struct pgs_team *world);

/* Local, once no team has a segment. */
void pgs_slot_pool_close(struct pgs_slot_pool *pool);

static inline size_t pgs_slot_pool_bytes(const struct pgs_slot_pool *pool)
{
    return (size_t)pool->seat.count * PGS_POOL_RINGS * PGS_RING_BYTES;
}

static inline char *pgs_slot_pool_ring(const struct pgs_slot_pool *pool, int seat, int ring)
{
    return pool->memory + ((size_t)seat * PGS_POOL_RINGS + (size_t)ring) * PGS_RING_BYTES;
}

/* Puts the present call into a ring of large slots. False if it must ask again. */
bool pgs_slot_pool_lend(struct pgs_shm *shm);

/* For a team that ends. Unmaps its segment, now or once the peers have read what it has posted. */
void pgs_slot_pool_leave(struct pgs_shm *shm);

/* Whether this rank may write its cell, and claim slots for rounds of up to so many bytes. */
PGS_INLINE bool pgs_board_has_room(struct pgs_shm *shm, size_t round_bytes)
{
    return pgs_board_cell_is_free(shm) && (round_bytes <= PGS_SMALL_SLOT_BYTES ||
                                           shm->ring != PGS_SMALL_RING || pgs_slot_pool_lend(shm));
}

#endif
