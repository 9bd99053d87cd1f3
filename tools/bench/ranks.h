/* How the ranks keep in step. On one node this uses a shared window and none of the contenders'
 * collectives, so that all contenders, in any MPI, are timed behind the same barrier. */
#ifndef BENCH_RANKS_H
#define BENCH_RANKS_H

#include <mpi.h>

#include "core/base.h"

struct bench_ranks {
    int rank, size;
    int on_this_node;
    bool one_node;
    bool crowded; /* on some node the ranks outnumber their CPUs */
};

/* Rank 0 of 1 until bench_ranks_start. */
extern struct bench_ranks bench_ranks;

void bench_ranks_start(void);
void bench_ranks_stop(void);

/* The rank that is 1 or -1 steps away on a ring. */
static inline int bench_neighbour(int step)
{
    return (bench_ranks.rank + bench_ranks.size + step) % bench_ranks.size;
}

/* An even rank and the next are a pair. MPI_PROC_NULL for the last of an odd number. */
static inline int bench_partner(void)
{
    int partner = bench_ranks.rank ^ 1;
    return partner < bench_ranks.size ? partner : MPI_PROC_NULL;
}

/* Seconds on a clock that a node's ranks share. */
static inline double bench_now(void)
{
    return (double)pgs_now() * 1e-9;
}

/* All collective, and all barriers. */
void bench_sync(void);
double bench_max(double value);

/* The time that the slowest rank took: on one node, from the first start to the last end. */
double bench_span(double start, double end);

/* Collective: `bytes` of zeroed memory, the same for all ranks of this node. */
void *bench_shared_memory(size_t bytes, MPI_Win *window);

/* Prints the message and ends the job. Any rank may call it. */
PGS_PRINTF(1, 2) _Noreturn void bench_fail(const char *format, ...);

/* realloc that never returns NULL. */
void *bench_resize(void *memory, size_t bytes);

#endif
