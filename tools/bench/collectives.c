#include "tools/bench/collectives.h"

#include <string.h>

#include "tools/bench/ranks.h"
#include "tools/bench/timing.h"

/* Up to this much input, rewriting it costs less than reading the clock and meeting the other
 * ranks would, so whole loops are timed. */
#define LOOP_LIMIT (4 * PGS_KIB)

static const struct shape {
    const char *name;
    bool root_sends, root_receives; /* and no other rank */
    bool scatters;                  /* a sender has a block for each rank */
    bool gathers;                   /* a receiver has a block for each rank */
    bool sums;
} shapes[BENCH_COLLS] = {
    [BENCH_BARRIER] = {.name = "barrier"},
    [BENCH_BCAST] = {"bcast", .root_sends = true},
    [BENCH_REDUCE] = {"reduce", .root_receives = true, .sums = true},
    [BENCH_ALLREDUCE] = {"allreduce", .sums = true},
    [BENCH_GATHER] = {"gather", .root_receives = true, .gathers = true},
    [BENCH_SCATTER] = {"scatter", .root_sends = true, .scatters = true},
    [BENCH_ALLGATHER] = {"allgather", .gathers = true},
    [BENCH_ALLTOALL] = {"alltoall", .scatters = true, .gathers = true},
    [BENCH_REDUCE_SCATTER_BLOCK] = {"reduce_scatter_block", .scatters = true, .sums = true},
};

const char *bench_coll_name(enum bench_coll coll)
{
    return shapes[coll].name;
}

struct runner {
    const struct bench_contender *contender;
    struct bench_call call;
    size_t send_bytes, recv_bytes;
    bool reads_result;
    unsigned char filling;
};

int bench_send_blocks(const struct bench_call *call)
{
    const struct shape *shape = &shapes[call->coll];
    if (call->coll == BENCH_BARRIER || (shape->root_sends && call->root != bench_ranks.rank))
        return 0;
    return shape->scatters ? bench_ranks.size : 1;
}

int bench_recv_blocks(const struct bench_call *call)
{
    const struct shape *shape = &shapes[call->coll];
    bool is_root = call->root == bench_ranks.rank;
    if (call->coll == BENCH_BARRIER || (is_root ? call->coll == BENCH_BCAST : shape->root_receives))
        return 0;
    return shape->gathers ? bench_ranks.size : 1;
}

static void upload(const struct runner *runner)
{
    if (runner->contender->upload)
        runner->contender->upload(&runner->call, runner->send_bytes, runner->recv_bytes);
}

/* Moves the root on and rewrites the input, which would otherwise sit in the peers' caches. */
static void prepare(void *context)
{
    struct runner *runner = context;
    if (++runner->call.root == bench_ranks.size)
        runner->call.root = 0;
    /* Bytes from 0x3c to 0x3f make floats between 0.01 and 1. */
    if (bench_send_blocks(&runner->call))
        memset(runner->call.send, 0x3c + runner->filling++ % 4, runner->send_bytes);
    upload(runner);
}

static void read_result(const struct bench_call *call)
{
    const size_t floats = (size_t)bench_recv_blocks(call) * (size_t)call->count;
    const volatile float *result = call->recv;
    for (size_t i = 0; i < floats; i += PGS_CACHE_LINE / sizeof *result)
        (void)result[i];
}

static void run_prepared(void *context, long times)
{
    const struct runner *runner = context;
    while (times--) {
        runner->contender->run(&runner->call, runner->contender->context);
        if (runner->reads_result)
            read_result(&runner->call);
    }
}

static void run_loop(void *context, long times)
{
    while (times--) {
        prepare(context);
        run_prepared(context, 1);
    }
}

/* Small whole numbers, so that sums are exact in any order. The prime period shows a piece that
 * lands a power of two away from its place. */
static int pattern(size_t index)
{
    return (int)(index % 251);
}

static float input(int rank, size_t index)
{
    return (float)(pattern(index) + rank);
}

static float expected(const struct bench_call *call, int block, size_t index)
{
    const struct shape *shape = &shapes[call->coll];
    int ranks = bench_ranks.size, sum_of_ranks = ranks * (ranks - 1) / 2;
    if (shape->scatters)
        index += (size_t)bench_ranks.rank * call->count;
    if (shape->sums)
        return (float)(pattern(index) * ranks + sum_of_ranks);
    return input(shape->gathers ? block : call->root, index);
}

static void check(struct runner *runner)
{
    const struct bench_call *call = &runner->call;
    for (size_t i = 0; i < runner->send_bytes / sizeof(float); i++)
        call->send[i] = input(bench_ranks.rank, i);
    memset(call->recv, 0xff, runner->recv_bytes);
    upload(runner);
    run_prepared(runner, 1);
    if (runner->contender->download)
        runner->contender->download(call);
    const float *got = call->recv;
    for (int block = 0; block < bench_recv_blocks(call); block++)
        for (size_t i = 0; i < (size_t)call->count; i++, got++)
            if (*got != expected(call, block, i))
                bench_fail("wrong result from %s: %s of %d floats gave rank %d %g at %td, not %g",
                           runner->contender->name, shapes[call->coll].name, call->count,
                           bench_ranks.rank, *got, got - call->recv, expected(call, block, i));
}

struct grid {
    const struct bench_options *options;
    const struct bench_contender *contenders;
    int count;
    struct bench_results *results;
    struct bench_buffer send[BENCH_MAX_CONTENDERS], recv[BENCH_MAX_CONTENDERS];
};

static void time_cell(struct grid *grid, enum bench_coll coll, size_t bytes)
{
    const struct shape *shape = &shapes[coll];
    size_t send_bytes = bytes * (shape->scatters ? bench_ranks.size : 1);
    size_t recv_bytes = bytes * (shape->gathers ? bench_ranks.size : 1);
    size_t sets = grid->options->mpi_memory ? (size_t)grid->count : 1;
    if (!bench_cell_fits(shape->name, bytes, (send_bytes + recv_bytes) * sets))
        return;

    struct runner runners[BENCH_MAX_CONTENDERS];
    struct bench_trial trials[BENCH_MAX_CONTENDERS];
    int count = 0;
    for (int i = 0; i < grid->count; i++) {
        /* Where they can, contenders share buffers, and so the luck of their physical pages. */
        const struct bench_contender *contender = &grid->contenders[i];
        int set = grid->options->mpi_memory ? i : 0;
        struct bench_call call = {coll, bench_buffer_reserve(&grid->send[set], send_bytes),
                                  bench_buffer_reserve(&grid->recv[set], recv_bytes),
                                  .count = (int)(bytes / sizeof(float))};
        if (contender->can_run && !contender->can_run(&call, contender->context))
            continue;
        bool loop = send_bytes <= LOOP_LIMIT && !contender->upload;
        runners[count] = (struct runner){
            contender, call, send_bytes, recv_bytes, grid->options->reads_results, 0};
        trials[count] = (struct bench_trial){contender->name, &runners[count],
                                             loop ? run_loop : run_prepared, loop ? NULL : prepare};
        count++;
    }
    bench_alternate(grid->options, trials, count, shape->name, bytes, grid->results);
    for (int i = 0; i < count; i++)
        check(&runners[i]);
}

/* pgshim leaves a communicator's first few calls to the host. */
static void warm_up(const struct bench_contender *contender)
{
    const struct bench_call barrier = {.coll = BENCH_BARRIER};
    for (int i = 0; i < 32; i++)
        contender->run(&barrier, contender->context);
}

void bench_collectives(const struct bench_options *options,
                       const struct bench_contender *contenders, int count,
                       struct bench_results *results)
{
    struct grid grid = {options, contenders, count, .results = results};
    for (int i = 0; options->mpi_memory && i < count; i++)
        grid.send[i].owner = grid.recv[i].owner = &contenders[i].allocator;
    warm_up(&contenders[0]);

    size_t done = 0, barriers = options->collectives & 1u << BENCH_BARRIER ? 1 : 0;
    size_t total =
        barriers + (__builtin_popcount(options->collectives) - barriers) * options->size_count;
    for (size_t i = 0; i < options->size_count; i++)
        for (enum bench_coll coll = i == 0 ? BENCH_BARRIER : BENCH_BCAST; coll < BENCH_COLLS;
             coll++)
            if (options->collectives & 1u << coll) {
                size_t bytes = coll == BENCH_BARRIER ? 0 : options->sizes[i];
                bench_progress(options, ++done, total, shapes[coll].name, bytes);
                time_cell(&grid, coll, bytes);
            }
    for (int i = 0; i < count; i++) {
        bench_buffer_release(&grid.send[i]);
        bench_buffer_release(&grid.recv[i]);
    }
}
