#include "tools/bench/ranks.h"

#include <sched.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "tools/bench/api.h"

struct bench_ranks bench_ranks = {.size = 1, .on_this_node = 1, .one_node = true};

/* Written by one rank: `values`, then `turn` with release, which the others acquire. A rank can be
 * one turn ahead of a reader but not two, so two sets of values are enough. */
struct seat {
    alignas(2 * PGS_CACHE_LINE) atomic_ulong turn;
    double values[2][2];
};

static MPI_Comm node;
static MPI_Win seats_window;
static struct seat *seats; /* NULL on several nodes */
static unsigned long turn;

void *bench_shared_memory(size_t bytes, MPI_Win *window)
{
    enum {
        ALIGNMENT = 4096
    };
    int rank, unit;
    MPI_Aint size;
    char *memory;
    PMPI_Comm_rank(node, &rank);
    PMPI_Win_allocate_shared(rank == 0 ? (MPI_Aint)bytes + ALIGNMENT : 0, 1, MPI_INFO_NULL, node,
                             &memory, window);
    PMPI_Win_shared_query(*window, 0, &size, &unit, &memory);
    memory += -(uintptr_t)memory % ALIGNMENT;
    if (rank == 0)
        memset(memory, 0, bytes);
    PMPI_Barrier(node);
    return memory;
}

static bool node_is_crowded(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        memset(&cpus, 0xff, sizeof cpus);
    PMPI_Allreduce(MPI_IN_PLACE, &cpus, sizeof cpus, MPI_BYTE, MPI_BOR, node);
    return CPU_COUNT(&cpus) < bench_ranks.on_this_node;
}

void bench_ranks_start(void)
{
    const char *missing = bench_host_api_load();
    if (missing)
        bench_fail("the host MPI has no %s", missing);
    PMPI_Comm_rank(MPI_COMM_WORLD, &bench_ranks.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &bench_ranks.size);
    PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Comm_size(node, &bench_ranks.on_this_node);
    bench_ranks.one_node = bench_ranks.on_this_node == bench_ranks.size;
    bench_ranks.crowded = bench_max(node_is_crowded()) > 0;
    if (bench_ranks.one_node)
        seats = bench_shared_memory(bench_ranks.size * sizeof *seats, &seats_window);
}

void bench_ranks_stop(void)
{
    if (seats)
        PMPI_Win_free(&seats_window);
    PMPI_Comm_free(&node);
}

static void wait_for(struct seat *seat)
{
    unsigned polls = 0, polls_per_probe = bench_ranks.crowded ? 1u << 6 : 1u << 16;
    while (atomic_load_explicit(&seat->turn, memory_order_acquire) < turn) {
        if (bench_ranks.crowded)
            sched_yield();
        /* The late rank may need this one's MPI to finish a send. */
        if (++polls % polls_per_probe == 0) {
            int found;
            bench_host_api.Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, node, &found, MPI_STATUS_IGNORE);
        }
    }
}

/* Simulated nodes and containers may share CPUs unseen, so this never spins. */
static void max_across_nodes(double values[2])
{
    MPI_Request request;
    PMPI_Iallreduce(MPI_IN_PLACE, values, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
    int done = 0;
    while (bench_host_api.Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        sched_yield();
}

/* Replaces each of two values with the largest that any rank has. */
static void max_of_two(double values[2])
{
    if (!seats) {
        max_across_nodes(values);
        return;
    }
    struct seat *mine = &seats[bench_ranks.rank];
    turn++;
    memcpy(mine->values[turn % 2], values, sizeof mine->values[0]);
    atomic_store_explicit(&mine->turn, turn, memory_order_release);
    for (struct seat *seat = seats; seat < seats + bench_ranks.size; seat++) {
        wait_for(seat);
        for (int i = 0; i < 2; i++)
            if (seat->values[turn % 2][i] > values[i])
                values[i] = seat->values[turn % 2][i];
    }
}

double bench_max(double value)
{
    double values[2] = {value, 0};
    max_of_two(values);
    return values[0];
}

void bench_sync(void)
{
    bench_max(0);
}

double bench_span(double start, double end)
{
    if (!bench_ranks.one_node)
        return bench_max(end - start);
    double values[2] = {end, -start};
    max_of_two(values);
    return values[0] + values[1];
}

void bench_fail(const char *format, ...)
{
    char text[PGS_ERROR_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pgs_say("%s", text);

    int started, ended;
    PMPI_Initialized(&started);
    PMPI_Finalized(&ended);
    if (started && !ended) {
        usleep(100000); /* a launcher drops the output that it has not forwarded by the abort */
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    exit(EXIT_FAILURE);
}

void *bench_resize(void *memory, size_t bytes)
{
    memory = realloc(memory, pgs_max(bytes, 1));
    if (!memory)
        bench_fail("rank %d cannot allocate %zu bytes", bench_ranks.rank, bytes);
    return memory;
}
