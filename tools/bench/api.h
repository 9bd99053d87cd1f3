/* The MPI functions that the patterns time, as one table for each way into MPI.
 *
 * pgshim leaves messages to the host in a program that imports their PMPI_* names, so the benchmark
 * must reach those only through bench_host_api. A message's two ends, and a request's start and
 * end, belong to one table. */
#ifndef BENCH_API_H
#define BENCH_API_H

#include <mpi.h>

#define BENCH_API(X)     \
    X(Send)              \
    X(Recv)              \
    X(Sendrecv)          \
    X(Isend)             \
    X(Irecv)             \
    X(Send_init)         \
    X(Recv_init)         \
    X(Startall)          \
    X(Request_free)      \
    X(Cancel)            \
    X(Probe)             \
    X(Iprobe)            \
    X(Wait)              \
    X(Waitall)           \
    X(Test)              \
    X(Testany)           \
    X(Allreduce)         \
    X(Iallreduce)        \
    X(Ibcast)            \
    X(Ialltoall)         \
    X(Neighbor_alltoall) \
    X(Alltoallw)         \
    X(Scan)              \
    X(Barrier)           \
    X(Cart_create)       \
    X(Comm_dup)          \
    X(Comm_free)

struct bench_api {
#define BENCH_API_MEMBER(name) __typeof__(&MPI_##name) name;
    BENCH_API(BENCH_API_MEMBER)
#undef BENCH_API_MEMBER
};

/* The MPI_* names, which lead to pgshim where it is loaded. */
extern const struct bench_api bench_pgshim_api;

/* The PMPI_* names, once bench_host_api_load has run. */
extern struct bench_api bench_host_api;

/* MPI_STATUSES_IGNORE, out of sight of GCC, which takes MPICH's for an array without room. */
extern MPI_Status *const volatile bench_no_statuses;

/* Returns the name of a function that the host lacks, or NULL. */
const char *bench_host_api_load(void);

#endif
