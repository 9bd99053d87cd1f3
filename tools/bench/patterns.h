/* The patterns of the message grid and the second grid, on doubles over MPI_COMM_WORLD. To add one:
 * a function and a row in patterns.c or second_grid.c. */
#ifndef BENCH_PATTERNS_H
#define BENCH_PATTERNS_H

#include "tools/bench/api.h"
#include "tools/bench/payload.h"

#define BENCH_MESSAGE_PATTERNS 7
#define BENCH_SECOND_GRID_PATTERNS 8
#define BENCH_PATTERNS (BENCH_MESSAGE_PATTERNS + BENCH_SECOND_GRID_PATTERNS)

#define BENCH_ONE_FOR_EACH_RANK 0 /* as a number of messages */

/* One contender's state in one cell. */
struct bench_exchange {
    const struct bench_api *mpi;
    struct bench_payload payload;
    int count; /* doubles in one message */
    MPI_Datatype strided;
    MPI_Request persistent[4];
    MPI_Comm ring;
    MPI_Op op;
    int *counts, *displs; /* these three have an entry for each rank */
    MPI_Datatype *types;
};

struct bench_pattern {
    const char *name;
    /* Takes a struct bench_exchange, and runs the pattern `times` times. */
    void (*repeat)(void *exchange, long times);
    int messages; /* that a rank has in flight each way, each in its own part of the buffer */
    int stride;   /* in doubles */
    bool one_way; /* even ranks only send, and odd ones only receive */
    /* Optional, and untimed. */
    void (*begin)(struct bench_exchange *exchange);
    void (*end)(struct bench_exchange *exchange);
};

extern const struct bench_pattern bench_message_grid[BENCH_MESSAGE_PATTERNS],
    bench_second_grid[BENCH_SECOND_GRID_PATTERNS];

/* Counts through both. */
static inline const struct bench_pattern *bench_pattern_at(int index)
{
    return index < BENCH_MESSAGE_PATTERNS ? &bench_message_grid[index]
                                          : &bench_second_grid[index - BENCH_MESSAGE_PATTERNS];
}

#endif
