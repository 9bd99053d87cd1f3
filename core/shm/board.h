/* The board: how the ranks of a node pass data through shared memory. Every algorithm in
 * algos/shm/ is written in its terms.
 *
 * Each rank has a region that only it writes: a ring of cells, a ring of slots and a progress word.
 * The ranks number their calls alike. In each call a rank
 *
 *   1. opens its cell, which says what the call is and can hold a few bytes of data;
 *   2. posts rounds: it fills its next slot and raises the cell's `posted`;
 *   3. reads its peers' rounds, and raises its `progress` to say how far it has come.
 *
 * Two release/acquire pairs order all accesses. Data that is written before a cell's `call` or
 * `posted` is stored may be read after it is loaded. What a rank read before it stored `progress`
 * may be overwritten after that is loaded: a slot once all peers have passed its round, and a cell
 * once all have finished its call. Opening a cell also says that all earlier calls are finished, so
 * ranks that keep reading each other's cells never need to load `progress`.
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
#define PGS_CELL_BYTES 32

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
    uint64_t length_and_slot;   /* a size that is this rank's own, and the slot of its round 0 */
    unsigned char data[PGS_CELL_BYTES];
};

enum pgs_presence {
    PGS_PRESENT,
    PGS_LEFT,   /* it has freed the communicator */
    PGS_GAVE_UP /* it has abandoned a call */
};

struct pgs_region {
    /* Two lines apart, because CPUs fetch lines in pairs. */
    alignas(2 * PGS_CACHE_LINE) _Atomic uint64_t progress;
    alignas(2 * PGS_CACHE_LINE) _Atomic int presence;
    _Atomic uint64_t voice; /* in the first region, written by all: see pgs_shm_claim_voice */

    /* Written once, during set-up. */
    int pid;
    uint32_t bell;
    uint64_t pid_namespace;
    size_t chunk;
    struct pgs_place place;

    /* Where the send and the receive buffer lie: written before the cell that offers them. */
    alignas(2 * PGS_CACHE_LINE) struct pgs_slab_key slabs[2];

    alignas(4096) struct pgs_cell cells[PGS_CELLS];
    char slots[PGS_SLOTS][PGS_SLOT_BYTES];
};

_Static_assert(sizeof(struct pgs_cell) == PGS_CACHE_LINE, "flag and data travel together");
_Static_assert(sizeof(struct pgs_region) <= PGS_MIB, "a rank shares at most 1 MiB for each team");
_Static_assert(PGS_SLOTS <= PGS_MOVER_DEPTH, "each slot may wait for a fence");

/* What a rank privately remembers of a peer. */
struct pgs_peer {
    uint64_t progress;         /* no later than the real one */
    size_t length;             /* scratch for an algorithm */
    char *send, *recv;         /* likewise */
    struct pgs_view *views[2]; /* likewise */
    int team_rank;
    uint32_t bell;
};

struct pgs_shm {
    int rank, size;
    struct pgs_region *regions, *mine;

    /* The present call. */
    uint32_t call;
    bool opened;
    unsigned first_slot;
    uint64_t signature, bytes;

    unsigned next_slot;
    uint64_t horizon;             /* no later than any peer's progress */
    uint64_t last_use[PGS_SLOTS]; /* the progress that frees each slot */
    struct pgs_peer *peers;
    const void **inputs; /* scratch for a kernel's arguments */
    void *carry;         /* from malloc, or NULL: see algos/shm/carry.h */
    size_t carry_bytes;

    struct pgs_filler filler;
    size_t cache_share; /* what a call's buffers may take of the last-level cache */

    size_t chunk;     /* bytes in a round; agreed */
    bool same_pids;   /* all ranks share a PID namespace */
    bool single_copy; /* agreed; cleared when the kernel refuses */
    struct pgs_place *places;
    struct pgs_branch *branches;
    int *rank_at;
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

bool pgs_board_refresh(struct pgs_shm *shm, uint64_t goal);

/* Whether all peers have come this far. */
static inline bool pgs_board_passed(struct pgs_shm *shm, uint64_t goal)
{
    return pgs_reaches(shm->horizon, goal) || pgs_board_refresh(shm, goal);
}

/* For an algorithm that has learned, through other ranks, that all have opened this call. */
static inline void pgs_board_all_arrived(struct pgs_shm *shm)
{
    shm->horizon = pgs_progress(shm->call, 0);
}

/* Shifted by the rank, so that the cells of one call fall into different cache sets. */
static inline struct pgs_cell *pgs_board_cell(const struct pgs_shm *shm, int rank)
{
    return &shm->regions[rank].cells[(shm->call + (unsigned)rank) % PGS_CELLS];
}

static inline uint64_t pgs_signature(const struct pgs_op *op)
{
    return (uint64_t)(uint32_t)op->root << 32 | (uint64_t)op->reduction.op << 16 |
           (uint64_t)op->reduction.elem << 8 | op->coll;
}

static inline void pgs_board_begin(struct pgs_shm *shm, const struct pgs_op *op)
{
    pgs_asan_check(op);
    shm->call++;
    shm->opened = false;
    shm->first_slot = shm->next_slot;
    shm->signature = pgs_signature(op);
    shm->bytes = op->bytes;
}

/* Whether this rank may write its cell. A rank does nothing else in a call before this holds. */
static inline bool pgs_board_cell_is_free(struct pgs_shm *shm)
{
    return pgs_board_passed(shm, pgs_progress(shm->call - PGS_CELLS + 1, 0));
}

/* The slot for this rank's next round, or NULL while a peer may still read it. */
static inline char *pgs_board_claim(struct pgs_shm *shm, uint32_t round)
{
    uint64_t *last_use = &shm->last_use[shm->next_slot];
    uint32_t age = shm->call - (uint32_t)(*last_use >> 32);
    /* Before the ring has gone round in this call, an age of 0 is a multiple of 2^32. */
    bool recent = age == 0 ? round >= PGS_SLOTS : age < PGS_CELLS;
    if (recent && !pgs_board_passed(shm, *last_use))
        return NULL;
    *last_use = pgs_progress(shm->call, round + 1);
    char *slot = shm->mine->slots[shm->next_slot];
    shm->next_slot = (shm->next_slot + 1) % PGS_SLOTS;
    return slot;
}

/* The lines of a slot were last in its readers' caches. Taking them back now, for a next call like
 * this one, overlaps with this call's wait. */
static inline void pgs_board_warm(const struct pgs_shm *shm, size_t bytes)
{
    const char *slot = shm->mine->slots[shm->next_slot];
    for (size_t at = 0; at < bytes; at += PGS_CACHE_LINE)
        pgs_prefetch_for_write(slot + at);
}

static inline void pgs_board_open(struct pgs_shm *shm, size_t length, uint32_t posted)
{
    struct pgs_cell *cell = pgs_board_cell(shm, shm->rank);
    atomic_store_explicit(&cell->posted, posted, memory_order_relaxed);
    atomic_store_explicit(&cell->signature, shm->signature, memory_order_relaxed);
    atomic_store_explicit(&cell->bytes, shm->bytes, memory_order_relaxed);
    cell->length_and_slot = (uint64_t)length * PGS_SLOTS + shm->first_slot;
    atomic_store_explicit(&cell->call, shm->call, memory_order_release);
    shm->opened = true;
    /* The next cell was last in its readers' caches; taking it back overlaps with this call. */
    pgs_prefetch_for_write(&shm->mine->cells[(shm->call + 1 + (unsigned)shm->rank) % PGS_CELLS]);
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
    return cell->length_and_slot / PGS_SLOTS;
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
    uint64_t first = pgs_board_cell(shm, peer)->length_and_slot;
    return shm->regions[peer].slots[(first + round) % PGS_SLOTS];
}

/* A rank that reads from no one calls this after opening its cell, so that two ranks that each
 * take themselves for the only sender do not both succeed. False on a mismatch. */
bool pgs_board_glance(struct pgs_task *task);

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
