/* What the simulated ranks do to shared memory. A page belongs to the rank that reserved it, and so
 * lies on that rank's NUMA node. Only that rank may write it, and nobody may touch a page that has
 * no owner. */
#ifndef PGS_TESTS_ALGOS_SHM_COUNTS_H
#define PGS_TESTS_ALGOS_SHM_COUNTS_H

#include "algos/kernels/kernels.h"
#include "core/machine/topology.h"

#define MOST_RANKS 256

/* A flag read is a load of a peer's flag whose cache line has changed since this rank last loaded
 * it, which is a cache miss. Data counts each time that it is read, as if no cache kept it. */
struct counts {
    size_t flag_reads;                /* of the rank with the most */
    size_t chain;                     /* the most flag reads that had to follow one another */
    size_t rounds;                    /* of the rank that posted the most */
    size_t piece;                     /* bytes in an average read of a peer's data */
    size_t crossed[PGS_PLACE_LEVELS]; /* bytes of data and flags read from another domain */
};

/* Between the two, all ranks run on this thread, as node_rank. The rounds are left to the caller.
 */
void counts_begin(const struct pgs_place *places);
struct counts counts_end(void);

/* The ranks take their steps of one turn at the same time. So after each step its flags are hidden,
 * and after the turn they are shown. */
void counts_end_step(void);
void counts_end_turn(void);

/* Once no shared memory is left. */
void counts_forget_pages(void);

/* For observe.h. */
extern int64_t observed_time;
void observe_load(const volatile void *flag);
void observe_store(volatile void *flag, size_t bytes);
void observe_copy(void *to, const void *from, size_t bytes);
void observe_widening(enum pgs_elem half, float *out, const void *in, size_t count);
pgs_kernel *observe_kernel(struct pgs_reduction reduction);

#endif
