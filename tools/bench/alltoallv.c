/* MPI_Alltoallv with equal blocks, so that it can be set beside the grid's alltoall. */
#include <limits.h>
#include <stdlib.h>

#include "tools/bench/contenders.h"
#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"

struct exchange {
    __typeof__(&MPI_Alltoallv) alltoallv;
    __typeof__(&MPI_Barrier) barrier;
    int *counts, *displs;
};

static void run_exchange(const struct bench_call *call, const void *context)
{
    const struct exchange *exchange = context;
    if (call->coll == BENCH_BARRIER) {
        exchange->barrier(MPI_COMM_WORLD);
        return;
    }
    if (call->count > INT_MAX / bench_ranks.size)
        bench_fail("--alltoallv: blocks of %d floats are beyond an int displacement", call->count);
    for (int rank = 0; rank < bench_ranks.size; rank++) {
        exchange->counts[rank] = call->count;
        exchange->displs[rank] = rank * call->count;
    }
    exchange->alltoallv(call->send, exchange->counts, exchange->displs, MPI_FLOAT, call->recv,
                        exchange->counts, exchange->displs, MPI_FLOAT, MPI_COMM_WORLD);
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    int *counts = bench_resize(NULL, 2 * (size_t)bench_ranks.size * sizeof(int));
    const struct exchange exchanges[] = {
        {MPI_Alltoallv, MPI_Barrier, counts, counts + bench_ranks.size},
        {PMPI_Alltoallv, PMPI_Barrier, counts, counts + bench_ranks.size}};
    struct bench_contender contenders[] = {bench_pgshim, bench_host};
    for (int i = 0; i < 2; i++) {
        contenders[i].run = run_exchange;
        contenders[i].context = &exchanges[i];
    }
    if (options->alone)
        contenders[0].name = options->alone;

    struct bench_options only = *options;
    only.collectives = 1u << BENCH_ALLTOALL;
    bench_collectives(&only, contenders, options->alone ? 1 : 2, results);
    for (size_t row = 0; row < results->row_count; row++)
        snprintf(results->rows[row].name, BENCH_TEXT, "alltoallv");
    free(counts);
}

const struct bench_mode bench_alltoallv_mode = {
    .name = "alltoallv",
    .help = "MPI_Alltoallv with equal blocks, at the grid's sizes",
    .sizes = "8,1K,32K,1M,16M",
    .run = run,
};
