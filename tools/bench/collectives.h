/* The collectives of the grid, on floats over MPI_COMM_WORLD: their buffers, timing and checks. */
#ifndef BENCH_COLLECTIVES_H
#define BENCH_COLLECTIVES_H

#include "tools/bench/buffers.h"
#include "tools/bench/options.h"
#include "tools/bench/results.h"

enum bench_coll {
    BENCH_BARRIER,
    BENCH_BCAST,
    BENCH_REDUCE,
    BENCH_ALLREDUCE,
    BENCH_GATHER,
    BENCH_SCATTER,
    BENCH_ALLGATHER,
    BENCH_ALLTOALL,
    BENCH_REDUCE_SCATTER_BLOCK,
    BENCH_COLLS
};

const char *bench_coll_name(enum bench_coll coll);

/* Reductions sum. A broadcast's root passes `send`, and the others `recv`. */
struct bench_call {
    enum bench_coll coll;
    float *send, *recv;
    int count; /* floats in one rank's block */
    int root;
};

/* How many blocks of each buffer this rank uses. */
int bench_send_blocks(const struct bench_call *call);
int bench_recv_blocks(const struct bench_call *call);

struct bench_contender {
    const char *name;
    void (*run)(const struct bench_call *call, const void *context);
    const void *context;
    struct bench_allocator allocator; /* for --memory=mpi */
    /* Optional. Must answer alike on all ranks. */
    bool (*can_run)(const struct bench_call *call, const void *context);
    /* Optional, and untimed: for a contender that works on copies of the buffers, on a device. */
    void (*upload)(const struct bench_call *call, size_t send_bytes, size_t recv_bytes);
    void (*download)(const struct bench_call *call);
};

/* Collective: times options->collectives at options->sizes, and ends the job on a wrong result. */
void bench_collectives(const struct bench_options *options,
                       const struct bench_contender *contenders, int count,
                       struct bench_results *results);

#endif
