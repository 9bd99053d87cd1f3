#include "core/shm/pool.h"

#include <sched.h>
#include <sys/mman.h>

#define ORDERED_RING (PGS_POOL_RINGS - 1)

/* A root waits this long for receivers that have not come. */
#define PATIENCE (250 * PGS_MILLISECOND)

/* A call that has had the ordered ring for so long has probably failed. */
#define LONG_PATIENCE (4 * PGS_SECOND)

/* So many spare rings keep their pages while they are idle. */
#define KEPT_SPARES 1

static bool attach(void *context, char *memory)
{
    struct pgs_slot_pool *pool = context;
    pool->memory = memory;
    return true;
}

void pgs_slot_pool_open(struct pgs_slot_pool *pool, struct pgs_team *world)
{
    *pool = (struct pgs_slot_pool){.seat = pgs_seat_in(world), .reserved = 1};
    const size_t bytes = pgs_slot_pool_bytes(pool);
    const size_t offset = bytes / (size_t)pool->seat.count * (size_t)pool->seat.index;
    pool->failure =
        pgs_shm_share(world, &(struct pgs_sharing){bytes, offset, PGS_RING_BYTES, attach, pool});
    if (pool->failure)
        pool->memory = NULL;
    if (pool->memory)
        pgs_shm_overbook(PGS_RING_BYTES); /* the ordered ring, which must not be refused later */
}

static void end_loan(struct pgs_loan *loan)
{
    if (loan->unmaps)
        munmap(loan->regions, pgs_segment_bytes(loan->size));
    *loan = (struct pgs_loan){0};
}

void pgs_slot_pool_close(struct pgs_slot_pool *pool)
{
    for (int ring = 0; ring < PGS_POOL_RINGS; ring++)
        end_loan(&pool->loans[ring]);
    if (pool->memory) {
        munmap(pool->memory, pgs_slot_pool_bytes(pool));
        pgs_shm_unbook((size_t)(pool->reserved + 1) * PGS_RING_BYTES);
    }
    *pool = (struct pgs_slot_pool)PGS_CLOSED_SLOT_POOL;
}

static bool try_lock(struct pgs_slot_pool *pool)
{
    return !atomic_exchange_explicit(&pool->locked, true, memory_order_acquire);
}

static void unlock(struct pgs_slot_pool *pool)
{
    atomic_store_explicit(&pool->locked, false, memory_order_release);
}

/* Whether no rank will touch the ring again under this loan. */
static bool is_drained(const struct pgs_loan *loan)
{
    const uint64_t goal = pgs_progress(loan->call + 1, 0);
    for (int rank = 0; rank < loan->size; rank++) {
        struct pgs_region *region = &loan->regions[rank];
        /* A loan may be so old that the progress has wrapped around, but no rank lags that far. */
        uint64_t lag = goal - atomic_load_explicit(&region->progress, memory_order_acquire);
        if (lag > 0 && lag <= pgs_progress(2 * PGS_CELLS, 0) && !(region->absence & PGS_LEFT))
            return false;
    }
    return true;
}

static bool reserve_ring(struct pgs_slot_pool *pool)
{
    if (pool->reserved == ORDERED_RING || !pgs_shm_book(PGS_RING_BYTES))
        return false;
    char *ring = pgs_slot_pool_ring(pool, pool->seat.index, pool->reserved);
    bool reserved = pgs_memory_populate(ring, PGS_RING_BYTES);
    if (!reserved)
        pgs_shm_unbook(PGS_RING_BYTES);
    pool->reserved += reserved;
    return reserved;
}

/* Takes a ring from a live team only as a last resort, so that a few teams keep theirs for good. */
static struct pgs_loan *find_free_ring(struct pgs_slot_pool *pool)
{
    struct pgs_loan *const end = pool->loans + pool->reserved;
    for (struct pgs_loan *loan = pool->loans; loan < end; loan++)
        if (!loan->regions || (loan->orphaned && is_drained(loan)))
            return loan;
    if (reserve_ring(pool))
        return end;
    for (struct pgs_loan *loan = pool->loans; loan < end; loan++)
        if (is_drained(loan))
            return loan;
    return NULL;
}

static void unlist_spare(struct pgs_slot_pool *pool, struct pgs_loan **link)
{
    struct pgs_loan *spare = *link;
    *link = spare->next;
    pool->spare_count--;
    pgs_shm_unbook(PGS_RING_BYTES);
    end_loan(spare);
}

static void trim_spares(struct pgs_slot_pool *pool)
{
    for (struct pgs_loan **link = &pool->spares; *link && pool->spare_count > KEPT_SPARES;) {
        if (is_drained(*link)) {
            pgs_memory_discard((*link)->slots, PGS_RING_BYTES);
            unlist_spare(pool, link);
        } else {
            link = &(*link)->next;
        }
    }
}

enum turn {
    SOME_ARE_ABSENT,
    BEHIND_A_PEER,
    OWN_TURN
};

/* A rank that has come to the call either waits for a ring, or has opened its cell. */
static enum turn turn_of(const struct pgs_shm *shm)
{
    enum turn turn = OWN_TURN;
    for (int rank = 0; rank < shm->size; rank++) {
        if (pgs_cell_is_open(shm, pgs_board_cell(shm, rank)))
            continue;
        if (shm->regions[rank].starved_call != shm->call)
            return SOME_ARE_ABSENT;
        if (shm->regions[rank].seat < shm->mine->seat)
            turn = BEHIND_A_PEER;
    }
    return turn;
}

static bool ordered_ring_is_free(struct pgs_shm *shm)
{
    struct pgs_slot_pool *pool = shm->pool;
    if (!pool->has_ordered_ring) {
        pool->has_ordered_ring = pgs_memory_populate(
            pgs_slot_pool_ring(pool, pool->seat.index, ORDERED_RING), PGS_RING_BYTES);
        shm->out_of_memory = !pool->has_ordered_ring;
    }
    return pool->has_ordered_ring && is_drained(&pool->loans[ORDERED_RING]);
}

/* Whether a ring would let the call get on. */
static bool can_use_ring(const struct pgs_shm *shm, enum turn turn)
{
    const enum pgs_coll coll = pgs_signature_coll(shm->signature);
    return turn == SOME_ARE_ABSENT ? pgs_coll_is_rooted(coll) || pgs_coll_scans(coll)
                                   : turn == OWN_TURN;
}

static bool spare_is_due(const struct pgs_shm *shm, enum turn turn)
{
    const struct pgs_slot_pool *pool = shm->pool;
    const int64_t since = shm->starved_at > pool->relieved_at ? shm->starved_at : pool->relieved_at;
    return pgs_now() - since >= (turn == OWN_TURN ? LONG_PATIENCE : PATIENCE);
}

/* Refusing a call that all have come to could hang a correct program. */
static bool take_spare(struct pgs_shm *shm, enum turn turn)
{
    struct pgs_slot_pool *pool = shm->pool;
    if (turn == OWN_TURN)
        pgs_shm_overbook(PGS_RING_BYTES);
    else if (!pgs_shm_book(PGS_RING_BYTES))
        return false;
    char *slots = shm->peers[shm->rank].rings[PGS_SPARE_RING];
    shm->out_of_memory = !pgs_memory_populate(slots, PGS_RING_BYTES);
    if (shm->out_of_memory) {
        pgs_shm_unbook(PGS_RING_BYTES);
        return false;
    }
    shm->spare = (struct pgs_loan){shm->regions, shm->size, .slots = slots, .next = pool->spares};
    pool->spares = &shm->spare;
    pool->spare_count++;
    return true;
}

static struct pgs_loan *begin_loan(struct pgs_loan *loan, const struct pgs_shm *shm)
{
    end_loan(loan);
    *loan = (struct pgs_loan){shm->regions, .size = shm->size};
    return loan;
}

/* For a call that finds no other ring free. */
static struct pgs_loan *borrow_in_turn(struct pgs_shm *shm)
{
    if (shm->mine->starved_call != shm->call) {
        shm->starved_at = pgs_now();
        shm->mine->starved_call = shm->call;
    }
    const enum turn turn = turn_of(shm);
    struct pgs_loan *loan = NULL;
    if (turn == OWN_TURN && ordered_ring_is_free(shm))
        loan = begin_loan(&shm->pool->loans[ORDERED_RING], shm);
    else if (can_use_ring(shm, turn) && spare_is_due(shm, turn) && take_spare(shm, turn))
        loan = &shm->spare;
    if (loan)
        shm->pool->relieved_at = pgs_now();
    return loan;
}

static struct pgs_loan *borrow(struct pgs_shm *shm)
{
    trim_spares(shm->pool);
    struct pgs_loan *loan = find_free_ring(shm->pool);
    return loan ? begin_loan(loan, shm) : borrow_in_turn(shm);
}

static bool holds_ring(const struct pgs_shm *shm)
{
    return shm->loan && shm->loan->regions == shm->regions;
}

/* A team keeps its ring, but the ordered one only for one call. */
static struct pgs_loan *keep_or_borrow(struct pgs_shm *shm)
{
    if (holds_ring(shm) && shm->loan != &shm->pool->loans[ORDERED_RING])
        return shm->loan;
    if (holds_ring(shm)) {
        if (!is_drained(shm->loan))
            return NULL;
        end_loan(shm->loan);
    }
    return shm->loan = borrow(shm);
}

bool pgs_slot_pool_lend(struct pgs_shm *shm)
{
    struct pgs_slot_pool *pool = shm->pool;
    if (!try_lock(pool))
        return false;
    struct pgs_loan *loan = keep_or_borrow(shm);
    if (loan) {
        loan->call = shm->call;
        shm->ring = loan == &shm->spare ? PGS_SPARE_RING
                                        : PGS_FIRST_POOL_RING + (unsigned)(loan - pool->loans);
        shm->out_of_memory = false;
    }
    unlock(pool);
    return loan != NULL;
}

void pgs_slot_pool_leave(struct pgs_shm *shm)
{
    struct pgs_slot_pool *pool = shm->pool;
    while (!try_lock(pool))
        sched_yield();
    struct pgs_loan **link = &pool->spares;
    while (*link && *link != &shm->spare)
        link = &(*link)->next;
    if (*link)
        unlist_spare(pool, link);
    if (holds_ring(shm)) {
        shm->loan->orphaned = true;
        shm->loan->unmaps = !shm->stays_mapped;
        if (is_drained(shm->loan))
            end_loan(shm->loan);
    } else if (!shm->stays_mapped) {
        munmap(shm->regions, pgs_segment_bytes(shm->size));
    }
    unlock(pool);
}
