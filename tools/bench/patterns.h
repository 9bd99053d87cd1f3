/* The patterns of the message grid, on doubles over MPI_COMM_WORLD. To add one: a function and a
 * row in patterns.c. */
#ifndef BENCH_PATTERNS_H
#define BENCH_PATTERNS_H

#include "tools/bench/api.h"
#include "tools/bench/payload.h"

#define BENCH_PATTERNS 7

/* One contender's state in one cell. */
struct bench_exchange {
    const struct bench_api *mpi;
    struct bench_payload payload;
    int count; /* doubles in one message */
    MPI_Datatype strided;
    MPI_Request persistent[4];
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

extern const struct bench_pattern bench_patterns[BENCH_PATTERNS];

#endif
