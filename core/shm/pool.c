#include "core/shm/pool.h"

#include <sched.h>
#include <sys/mman.h>

/* A call waits this long for the pool, which is about what a spare ring's pages cost. */
#define PATIENCE PGS_MILLISECOND

/* While a rank has yet to come, a ring would seldom let the call end. */
#define LONG_PATIENCE (250 * PGS_MILLISECOND)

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
}

static void end_loan(struct pgs_loan *loan)
{
    if (loan->orphaned)
        munmap(loan->regions, pgs_segment_bytes(loan->size));
    *loan = (struct pgs_loan){0};
}

void pgs_slot_pool_close(struct pgs_slot_pool *pool)
{
    for (int ring = 0; ring < PGS_POOL_RINGS; ring++)
        end_loan(&pool->loans[ring]);
    if (pool->memory) {
        munmap(pool->memory, pgs_slot_pool_bytes(pool));
        pgs_shm_unbook((size_t)pool->reserved * PGS_RING_BYTES);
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
    if (pool->reserved == PGS_POOL_RINGS || !pgs_shm_book(PGS_RING_BYTES))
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

/* When the present call may turn to its spare ring. If a peer has already spent a ring on it, that
 * is soon. Otherwise the pool lets one call go at a time, and ever more slowly. */
static int64_t spare_is_due_at(const struct pgs_shm *shm)
{
    const struct pgs_slot_pool *pool = shm->pool;
    bool all_came = true;
    for (int rank = 0; rank < shm->size; rank++) {
        const struct pgs_cell *cell = pgs_board_cell(shm, rank);
        if (!pgs_cell_is_open(shm, cell))
            all_came &= shm->regions[rank].starved_call == shm->call;
        else if (pgs_cell_ring(cell) != PGS_SMALL_RING)
            return shm->starved_at + PATIENCE;
    }
    int64_t since = shm->starved_at > pool->spared_at ? shm->starved_at : pool->spared_at;
    return since +
           (all_came ? PATIENCE << pgs_min(2 * (size_t)pool->spare_count, 6) : LONG_PATIENCE);
}

static bool take_spare(struct pgs_shm *shm)
{
    struct pgs_slot_pool *pool = shm->pool;
    const int64_t now = pgs_now();
    if (shm->mine->starved_call != shm->call) {
        shm->starved_at = now;
        shm->mine->starved_call = shm->call;
    }
    if (now < spare_is_due_at(shm))
        return false;
    char *slots = shm->peers[shm->rank].rings[PGS_SPARE_RING];
    pool->spared_at = now;
    shm->out_of_memory = !pgs_memory_populate(slots, PGS_RING_BYTES);
    if (shm->out_of_memory)
        return false;
    shm->spare = (struct pgs_loan){shm->regions, shm->size, .slots = slots, .next = pool->spares};
    pool->spares = &shm->spare;
    pool->spare_count++;
    return true;
}

static struct pgs_loan *borrow(struct pgs_shm *shm)
{
    trim_spares(shm->pool);
    struct pgs_loan *loan = find_free_ring(shm->pool);
    if (!loan)
        return take_spare(shm) ? &shm->spare : NULL;
    end_loan(loan);
    *loan = (struct pgs_loan){shm->regions, .size = shm->size};
    return loan;
}

static bool holds_ring(const struct pgs_shm *shm)
{
    return shm->loan && shm->loan->regions == shm->regions;
}

bool pgs_slot_pool_lend(struct pgs_shm *shm)
{
    struct pgs_slot_pool *pool = shm->pool;
    if (!try_lock(pool))
        return false;
    struct pgs_loan *loan = holds_ring(shm) ? shm->loan : borrow(shm);
    shm->loan = loan;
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
    if (!holds_ring(shm)) {
        munmap(shm->regions, pgs_segment_bytes(shm->size));
    } else {
        shm->loan->orphaned = true;
        if (is_drained(shm->loan))
            end_loan(shm->loan);
    }
    unlock(pool);
}
