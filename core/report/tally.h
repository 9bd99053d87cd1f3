/* What one thread has counted. Only that thread writes its tally, so counting takes no lock and no
 * atomic instruction. Other threads may read the atomic members at any time. */
#ifndef PGS_CORE_REPORT_TALLY_H
#define PGS_CORE_REPORT_TALLY_H

#include "core/report/event.h"
#include "core/report/sites.h"
#include "core/report/ticks.h"

/* Past the first limit, new counters tell neither call sites nor communicators apart. */
#define PGS_DETAILED_COUNTERS 12288
#define PGS_MOST_COUNTERS 16384
#define PGS_COUNTER_INDEX_BITS 15

/* In a larger job, neighbouring ranks share a row and a column of the traffic. */
#define PGS_TRAFFIC_GROUPS 128

#define PGS_KNOWN_COMM_BITS 6

typedef _Atomic uint64_t pgs_figure;

PGS_INLINE uint64_t pgs_figure_read(const pgs_figure *figure)
{
    return atomic_load_explicit(figure, memory_order_relaxed);
}

PGS_INLINE void pgs_figure_add(pgs_figure *figure, uint64_t more)
{
    atomic_store_explicit(figure, pgs_figure_read(figure) + more, memory_order_relaxed);
}

/* A counter's traits hold its enum pgs_path, these bits, and its size class: 0 for no bytes, and c
 * for 2^(c - 1) to 2^c - 1. */
enum {
    PGS_TRAIT_PATH = 3,
    PGS_TRAIT_STAGED = 4,
    PGS_TRAIT_BACKGROUND = 8,
    PGS_TRAIT_EVERYONE = 16, /* the communicator has all ranks of the job */
    PGS_TRAIT_SIZE_SHIFT = 5
};

/* Strings are told apart by their addresses; equal ones meet when the rows are made. */
struct pgs_counter_key {
    const char *call, *detail, *comm;
    const void *site;
    uint32_t traits;
};

struct pgs_counter {
    struct pgs_counter_key key;
    pgs_figure count, bytes, ticks, waited;
    struct pgs_site site;
};

/* What the host has said of a communicator or a window: see comms.h. */
struct pgs_known_comm {
    uintptr_t handle;
    unsigned epoch;
    uint32_t traits;
    const char *name; /* or NULL */
    int peers;
    int *world_ranks; /* of the peers, plus 2, once asked for; or NULL */
};

/* The present call's wait for late ranks: see lateness.h. */
struct pgs_lateness {
    pgs_figure waited;
    int64_t charged_until, looked_at;
    bool goes_on;
    int count, ranks[16]; /* that were missing last */
};

struct pgs_flow {
    pgs_figure count, bytes;
};

struct pgs_tally {
    const char *_Atomic call; /* that the thread is in, or NULL */
    _Atomic int64_t began;
    struct pgs_lateness lateness;

    struct pgs_tally *next;
    atomic_bool taken;  /* a new thread goes on with the tally of one that has ended */
    atomic_size_t used; /* its release publishes a new counter's key and site */

    struct pgs_known_comm comms[1 << PGS_KNOWN_COMM_BITS];
    struct pgs_site_cache sites;
    struct pgs_flow sent[PGS_TRAFFIC_GROUPS], fetched[PGS_TRAFFIC_GROUPS];
    uint16_t index[1 << PGS_COUNTER_INDEX_BITS]; /* 1 + a counter's number, or 0 */
    struct pgs_counter counters[PGS_MOST_COUNTERS];
    pgs_figure waited_for[]; /* each world rank */
};

_Static_assert(PGS_PATHS == PGS_TRAIT_PATH + 1, "the traits hold a path");

extern struct pgs_tally *_Atomic pgs_tallies;
extern PGS_THREAD_LOCAL struct pgs_tally *pgs_own_tally;

/* A world rank's group of the traffic is its number shifted right by this. */
extern int pgs_traffic_shift;

void pgs_tallies_start(void);

PGS_COLD struct pgs_tally *pgs_tally_take(void);

/* NULL for lack of memory. */
PGS_INLINE struct pgs_tally *pgs_tally(void)
{
    struct pgs_tally *tally = pgs_own_tally;
    return PGS_LIKELY(tally) ? tally : pgs_tally_take();
}

/* NULL unless this thread is in a counted call. */
static inline struct pgs_tally *pgs_tally_in_call(void)
{
    struct pgs_tally *tally = pgs_own_tally;
    return tally && atomic_load_explicit(&tally->call, memory_order_relaxed) ? tally : NULL;
}

#endif
