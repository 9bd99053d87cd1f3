/* The board: how the ranks of a node pass data through shared memory. Every algorithm in
 * algos/shm/ is written in its terms.
 *
 * Each rank has a region of its own: a ring of cells, a ring of small slots and a progress
 * word. For longer rounds it borrows a ring of large slots (pool.h). The ranks number their calls
 * alike. In each call a rank
 *
 *   1. opens its cell, which says what the call is and can hold a few bytes of data;
 *   2. posts rounds: it fills its next slot and raises the cell's `posted`;
 *   3. reads its peers' rounds, and raises its `progress` to say how far it has come.
 *
 * Two release/acquire pairs order all accesses. Data that is written before a cell's `call` or
 * `posted` is stored may be read after it is loaded. What a rank read before it stored `progress`
 * may be overwritten after that is loaded: a slot once its readers have passed its round, and a
 * cell once all have finished its call. Opening a cell also says that all earlier calls are
 * finished, so ranks that keep reading each other's cells never need to load `progress`.
 *
 * Until it has passed a round, a reader may also overwrite a part of it that is for that reader
 * alone, and publish the part with its own `posted`.
 *
 * Every store of a flag rings this rank's doorbell, and every poll that fails notes the peer's. */
#ifndef PGS_CORE_SHM_BOARD_H
#define PGS_CORE_SHM_BOARD_H

#include "core/engine/doorbell.h"
#include "core/engine/task.h"
#include "core/shm/filler.h"
#include "core/shm/shape.h"
#include "core/shm/views.h"
#include "core/types/checkers.h"

#define PGS_CELLS 64
#define PGS_SLOTS 8
#define PGS_SLOT_BYTES (120 * PGS_KIB)
#define PGS_SMALL_SLOT_BYTES (4 * PGS_KIB) /* two in a page would upset the prefetchers */
#define PGS_CELL_BYTES 32
#define PGS_RING_BYTES (PGS_SLOTS * PGS_SLOT_BYTES)
#define PGS_POOL_RINGS 3

/* Where a rank's slots lie in one call. */
enum {
    PGS_SMALL_RING,
    PGS_SPARE_RING,
    PGS_FIRST_POOL_RING,
    PGS_RINGS = 8
};

/* With more, a slot would not hold a cache line and a length for each. */
#define PGS_SHM_MAX_RANKS 1024

/* In `posted`: the writer could not fetch or compute its data, so its rounds hold garbage. */
#define PGS_SPOILED 0x80000000u

/* In a signature: the call is a refusal. */
#define PGS_REFUSED ((uint64_t)1 << 31)

struct pgs_cell {
    alignas(PGS_CACHE_LINE) _Atomic uint32_t call;
    _Atomic uint32_t posted;
    /* These two are atomic only because a peer that diagnoses a hang reads them at any time. */
    _Atomic uint64_t signature; /* the collective, the root and the reduction */
    _Atomic uint64_t bytes;     /* the descriptor's */
    uint64_t length_and_slot; /* a size that is this rank's own; the ring and slot of its round 0 */
    unsigned char data[PGS_CELL_BYTES];
};

/* Bits. */
enum pgs_absence {
    PGS_LEFT = 1,   /* it has freed the communicator */
    PGS_GAVE_UP = 2 /* it has abandoned a call */
};

struct pgs_region {
    /* Two lines apart, because CPUs fetch lines in pairs. */
    alignas(2 * PGS_CACHE_LINE) _Atomic uint64_t progress;
    alignas(2 * PGS_CACHE_LINE) _Atomic int absence;
    _Atomic uint32_t starved_call; /* the last in which it had to wait for the pool */
    _Atomic uint32_t waiting_call; /* the last in which it looked for late ranks, for the report */
    _Atomic uint64_t voice; /* in the first region, written by all: see pgs_shm_claim_voice */

    /* Written once, during set-up. */
    int pid, seat; /* the seat in the pool */
    uint32_t bell;
    uint64_t pid_namespace;
    size_t chunk;
    struct pgs_place place;

    /* Where the send and the receive buffer lie: written before the cell that offers them. */
    alignas(2 * PGS_CACHE_LINE) struct pgs_slab_key slabs[2];

    alignas(4096) struct pgs_cell cells[PGS_CELLS];
    char small_slots[PGS_SLOTS * PGS_SMALL_SLOT_BYTES];
};

/* A segment holds the regions and then a spare ring for each rank, on whole pages of any size. */
static inline size_t pgs_segment_bytes(int size)
{
    return pgs_round_up((size_t)size * sizeof(struct pgs_region), 64 * PGS_KIB) +
           (size_t)size * PGS_RING_BYTES;
}

_Static_assert(sizeof(struct pgs_cell) == PGS_CACHE_LINE, "flag and data travel together");
_Static_assert(sizeof(struct pgs_region) <= 40 * PGS_KIB, "a hundred teams take little memory");
_Static_assert(PGS_FIRST_POOL_RING + PGS_POOL_RINGS <= PGS_RINGS, "a cell can name every ring");
_Static_assert(PGS_SLOTS <= PGS_MOVER_DEPTH, "each slot may wait for a fence");

/* What a rank privately remembers of a peer. */
struct pgs_peer {
    uint64_t progress; /* no later than the real one */
    char *rings[PGS_RINGS];
    size_t length;             /* scratch for an algorithm */
    char *send, *recv;         /* likewise */
    struct pgs_view *views[2]; /* likewise */
    int team_rank;
    uint32_t bell;
    int alone[2]; /* a list of just this rank */
};

/* In place of a list of ranks. */
#define PGS_ALL_PEERS NULL

/* A slot is free once these ranks have come this far. */
struct pgs_slot_use {
    uint64_t progress;
    const int *readers;
    const int *more_readers; /* or NULL */
};

/* A team's hold on a ring of large slots: see pool.h. */
struct pgs_loan {
    struct pgs_region *regions; /* the team's; NULL if there is no loan */
    int size;
    uint32_t call; /* the last that used the ring */
    bool orphaned; /* the team has ended, and the loan keeps its segment mapped */
    bool unmaps;   /* that segment at its end */

    /* Of a spare ring. */
    char *slots;
    struct pgs_loan *next;
};

struct pgs_shm {
    int rank, size;
    struct pgs_region *regions, *mine;
    bool stays_mapped; /* a higher layer unmaps the segment, once all teams have ended */

    /* The present call. */
    uint32_t call;
    bool opened;
    unsigned ring, first_slot;
    uint64_t signature, bytes;

    unsigned next_slot;
    uint64_t horizon;                        /* no later than any peer's progress */
    struct pgs_slot_use last_use[PGS_SLOTS]; /* in whichever ring */
    struct pgs_peer *peers;
    const void **inputs;     /* scratch for a kernel's arguments */
    struct pgs_carry *carry; /* from malloc, or NULL: see algos/shm/carry.h */

    struct pgs_slot_pool *pool;
    struct pgs_loan *loan, spare; /* the first may have passed to another team since */
    int64_t starved_at;           /* when the present call first found the pool empty, or 0 */
    bool out_of_memory;           /* and a further ring could get no pages */

    struct pgs_filler slot_filler, result_filler, own_filler;
    size_t cache_share; /* what a call's buffers may take of the last-level cache */

    size_t chunk;     /* bytes in a round; agreed */
    bool same_pids;   /* all ranks share a PID namespace */
    bool single_copy; /* agreed; cleared when the kernel refuses */
    struct pgs_failed_votes {
        unsigned in_a_row;
        uint32_t last_call;
    } failed_votes[2]; /* agreed: see algos/shm/direct.c */
    struct pgs_shape shape;
    struct pgs_facts facts;
    int64_t checked_at; /* when the peers were last seen alive */
};

/* Progress is a call's number and the rounds read in it. Both it and the number wrap around; the
 * ring of cells keeps the ranks so close together that differences stay small. */
#define PGS_ALL_ROUNDS UINT32_MAX

static inline uint64_t pgs_progress(uint32_t call, uint32_t rounds)
{
    return (uint64_t)call << 32 | rounds;
}

static inline bool pgs_reaches(uint64_t progress, uint64_t goal)
{
    return (int64_t)(progress - goal) >= 0;
}

/* Whether all peers have come this far, and whether a slot's readers have. They look beyond the
 * horizon. */
bool pgs_board_all_passed(struct pgs_shm *shm, uint64_t goal);
bool pgs_board_readers_passed(struct pgs_shm *shm, const struct pgs_slot_use *use);

/* For an algorithm that has learned, through other ranks, that all have opened this call. */
static inline void pgs_board_all_arrived(struct pgs_shm *shm)
{
    shm->horizon = pgs_progress(shm->call, 0);
}

/* Shifted by the rank, so that the cells of one call fall into different cache sets. */
static inline unsigned pgs_cell_index(uint32_t call, int rank)
{
    return (call + (unsigned)rank) % PGS_CELLS;
}

static inline struct pgs_cell *pgs_board_cell(const struct pgs_shm *shm, int rank)
{
    return &shm->regions[rank].cells[pgs_cell_index(shm->call, rank)];
}

/* A reader's CPU fetches the cells after the one that it polls, so a store to one must first take
 * it back. That can overlap with the work before the store, but done much earlier it is undone. */
static inline void pgs_board_reclaim_cell(const struct pgs_shm *shm, uint32_t call)
{
    pgs_prefetch_for_write(&shm->mine->cells[pgs_cell_index(call, shm->rank)]);
}

static inline uint64_t pgs_signature(const struct pgs_op *op)
{
    return (uint64_t)(uint32_t)op->root << 32 | (uint64_t)op->reduction.op << 16 |
           (uint64_t)op->reduction.elem << 8 | op->coll;
}

static inline enum pgs_coll pgs_signature_coll(uint64_t signature)
{
    return (uint8_t)signature;
}

static inline void pgs_board_begin(struct pgs_shm *shm, const struct pgs_op *op)
{
    pgs_asan_check(op);
    shm->call++;
    pgs_board_reclaim_cell(shm, shm->call);
    shm->opened = false;
    shm->ring = PGS_SMALL_RING;
    shm->first_slot = shm->next_slot;
    shm->signature = pgs_signature(op);
    shm->bytes = op->bytes;
}

/* Whether this rank may write its cell. A rank does nothing else in a call before this holds, or
 * pgs_board_has_room if it needs slots. */
static inline bool pgs_board_cell_is_free(struct pgs_shm *shm)
{
    const uint64_t goal = pgs_progress(shm->call - PGS_CELLS + 1, 0);
    return pgs_reaches(shm->horizon, goal) || pgs_board_all_passed(shm, goal);
}

static inline char *pgs_ring_slot(const struct pgs_shm *shm, int rank, unsigned ring, size_t slot)
{
    return shm->peers[rank].rings[ring] +
           slot * (ring == PGS_SMALL_RING ? PGS_SMALL_SLOT_BYTES : PGS_SLOT_BYTES);
}

/* Whether the next slot was used so lately that a free cell does not vouch for it. */
static inline bool pgs_board_slot_is_recent(const struct pgs_shm *shm, uint32_t round)
{
    uint32_t age = shm->call - (uint32_t)(shm->last_use[shm->next_slot].progress >> 32);
    /* Before the ring has gone round in this call, an age of 0 is a multiple of 2^32. */
    return age == 0 ? round >= PGS_SLOTS : age < PGS_CELLS;
}

/* The slot for this rank's next round, or NULL while a peer may still read it. No peer but the
 * `readers` may read the round; their list lives as long as the team. */
static inline char *pgs_board_claim(struct pgs_shm *shm, uint32_t round, const int *readers)
{
    struct pgs_slot_use *use = &shm->last_use[shm->next_slot];
    if (pgs_board_slot_is_recent(shm, round) && !pgs_reaches(shm->horizon, use->progress) &&
        !pgs_board_readers_passed(shm, use))
        return NULL;
    *use = (struct pgs_slot_use){pgs_progress(shm->call, round + 1), readers, NULL};
    char *slot = pgs_ring_slot(shm, shm->rank, shm->ring, shm->next_slot);
    shm->next_slot = (shm->next_slot + 1) % PGS_SLOTS;
    return slot;
}

/* For the slot that was claimed last. */
static inline void pgs_board_add_readers(struct pgs_shm *shm, const int *readers)
{
    shm->last_use[(shm->next_slot - 1) % PGS_SLOTS].more_readers = readers;
}

/* In place of a claim, for a round in which this rank has nothing to post. */
static inline void pgs_board_skip(struct pgs_shm *shm, uint32_t round)
{
    if (!pgs_board_slot_is_recent(shm, round))
        shm->last_use[shm->next_slot].progress = pgs_progress(shm->call - PGS_CELLS, 0);
    shm->next_slot = (shm->next_slot + 1) % PGS_SLOTS;
}

/* The lines of a slot were last in its readers' caches. Taking them back now, for a next call like
 * this one, overlaps with this call's wait. Many would take longer than that. */
static inline void pgs_board_warm(const struct pgs_shm *shm, size_t bytes)
{
    if (bytes > PGS_SMALL_SLOT_BYTES)
        return;
    const char *slot = pgs_ring_slot(shm, shm->rank, shm->ring, shm->next_slot);
    for (size_t at = 0; at < bytes; at += PGS_CACHE_LINE)
        pgs_prefetch_for_write(slot + at);
}

static inline void pgs_board_open(struct pgs_shm *shm, size_t length, uint32_t posted)
{
    struct pgs_cell *cell = pgs_board_cell(shm, shm->rank);
    atomic_store_explicit(&cell->posted, posted, memory_order_relaxed);
    atomic_store_explicit(&cell->signature, shm->signature, memory_order_relaxed);
    atomic_store_explicit(&cell->bytes, shm->bytes, memory_order_relaxed);
    cell->length_and_slot =
        ((uint64_t)length * PGS_RINGS + shm->ring) * PGS_SLOTS + shm->first_slot;
    atomic_store_explicit(&cell->call, shm->call, memory_order_release);
    shm->opened = true;
    pgs_doorbell_ring(pgs_own_bell);
}

static inline void pgs_board_post(struct pgs_shm *shm, uint32_t rounds)
{
    atomic_store_explicit(&pgs_board_cell(shm, shm->rank)->posted, rounds, memory_order_release);
    pgs_doorbell_ring(pgs_own_bell);
}

/* For a round that holds the result of a reduction, which may have failed. */
static inline void pgs_board_post_result(struct pgs_task *task, uint32_t rounds)
{
    pgs_board_post(task->team->shm, task->error.code == PGS_OK ? rounds : rounds | PGS_SPOILED);
}

static inline void pgs_board_consumed(struct pgs_shm *shm, uint32_t rounds)
{
    atomic_store_explicit(&shm->mine->progress, pgs_progress(shm->call, rounds),
                          memory_order_release);
    pgs_doorbell_ring(pgs_own_bell);
}

/* Every call ends here, also one that failed, so that the next finds the ranks in step. */
static inline enum pgs_step pgs_board_end(struct pgs_task *task)
{
    struct pgs_shm *shm = task->team->shm;
    pgs_board_reclaim_cell(shm, shm->call + 1);
    atomic_store_explicit(&shm->mine->progress, pgs_progress(shm->call + 1, 0),
                          memory_order_release);
    pgs_doorbell_ring(pgs_own_bell);
    return task->error.code == PGS_OK ? PGS_STEP_DONE : PGS_STEP_FAILED;
}

static inline bool pgs_cell_is_open(const struct pgs_shm *shm, const struct pgs_cell *cell)
{
    return atomic_load_explicit(&cell->call, memory_order_acquire) == shm->call;
}

static inline bool pgs_cell_matches(const struct pgs_shm *shm, const struct pgs_cell *cell)
{
    return atomic_load_explicit(&cell->signature, memory_order_relaxed) == shm->signature &&
           atomic_load_explicit(&cell->bytes, memory_order_relaxed) == shm->bytes;
}

static inline size_t pgs_cell_length(const struct pgs_cell *cell)
{
    return cell->length_and_slot / PGS_SLOTS / PGS_RINGS;
}

static inline unsigned pgs_cell_ring(const struct pgs_cell *cell)
{
    return cell->length_and_slot / PGS_SLOTS % PGS_RINGS;
}

/* These record in task->error what a peer's cell tells. */
PGS_COLD void pgs_board_mismatch(struct pgs_task *task, int peer);
PGS_COLD void pgs_board_spoiled(struct pgs_task *task, int peer);

static inline const struct pgs_cell *pgs_board_not_yet(const struct pgs_shm *shm, int peer)
{
    pgs_awaited_bells |= shm->peers[peer].bell;
    return NULL;
}

/* The peer's cell once it has posted `rounds` rounds of this very call. Otherwise NULL, and the
 * algorithm returns pgs_board_stalled(). */
PGS_INLINE const struct pgs_cell *pgs_board_await(struct pgs_task *task, int peer, uint32_t rounds)
{
    struct pgs_shm *shm = task->team->shm;
    const struct pgs_cell *cell = pgs_board_cell(shm, peer);
    if (!pgs_cell_is_open(shm, cell))
        return pgs_board_not_yet(shm, peer);
    if (PGS_UNLIKELY(!pgs_cell_matches(shm, cell))) {
        pgs_board_mismatch(task, peer);
        return NULL;
    }
    uint32_t posted = atomic_load_explicit(&cell->posted, memory_order_acquire);
    if (PGS_UNLIKELY(posted & PGS_SPOILED))
        pgs_board_spoiled(task, peer);
    if (rounds <= 1)
        shm->peers[peer].progress = pgs_progress(shm->call, 0);
    return (posted & ~PGS_SPOILED) >= rounds ? cell : pgs_board_not_yet(shm, peer);
}

/* What a step returns when it cannot go on: it waits, unless the ranks are in different calls. */
static inline enum pgs_step pgs_board_stalled(struct pgs_task *task)
{
    return PGS_UNLIKELY(task->error.code == PGS_ERR_MISMATCH) ? pgs_board_end(task) : PGS_STEP_IDLE;
}

/* A round that the peer has posted. */
static inline const char *pgs_board_slot(const struct pgs_shm *shm, int peer, uint32_t round)
{
    const struct pgs_cell *cell = pgs_board_cell(shm, peer);
    return pgs_ring_slot(shm, peer, pgs_cell_ring(cell),
                         (cell->length_and_slot + round) % PGS_SLOTS);
}

/* A rank that reads from no one calls this after opening its cell, so that two ranks that each
 * take themselves for the only sender do not both succeed. False on a mismatch. */
bool pgs_board_glance(struct pgs_task *task);

/* The same where every rank of a tree looks at its neighbours, so that one of them notices. */
void pgs_board_glance_around(struct pgs_task *task);

/* The `inspect` and `abandon` of every algorithm here. */
bool pgs_board_inspect(struct pgs_task *task, struct pgs_rank_list *missing);
bool pgs_board_abandon(struct pgs_task *task);

#define PGS_BOARD_ALGORITHM(name_, can_run_, start_, step_, ...)                                 \
    {                                                                                            \
        .name = (name_), .path = PGS_PATH_SHM, .can_run = (can_run_), .start = (start_),         \
        .step = (step_), .inspect = pgs_board_inspect, .abandon = pgs_board_abandon, __VA_ARGS__ \
    }

/* What every algorithm on the board needs of a team. */
static inline bool pgs_is_one_node(const struct pgs_facts *facts)
{
    return facts->nodes == 1 && facts->size > 1;
}

#endif
