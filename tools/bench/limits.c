/* What the machine allows: no collective beats half a cache line's round trip, or one copy. */
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"
#include "tools/bench/timing.h"

#define CONTENDER "machine"

struct rally {
    atomic_long *ball; /* rank 0 makes it odd, rank 1 even; it guards no other data */
    long strokes;
};

static void play(void *context, long times)
{
    struct rally *rally = context;
    for (; bench_ranks.rank < 2 && times--; rally->strokes += 2) {
        long mine = rally->strokes + bench_ranks.rank;
        while (atomic_load_explicit(rally->ball, memory_order_relaxed) != mine)
            continue;
        atomic_store_explicit(rally->ball, mine + 1, memory_order_relaxed);
    }
}

static void time_round_trip(const struct bench_options *options, struct bench_results *results)
{
    MPI_Win window;
    struct rally rally = {bench_shared_memory(PGS_CACHE_LINE, &window), 0};
    const struct bench_trial trial = {CONTENDER, &rally, play, NULL};
    bench_alternate(options, &trial, 1, "line_round_trip", 0, results);
    PMPI_Win_free(&window);
}

struct copy {
    char *to, *from;
    char *written; /* what this rank rewrites before each copy */
    size_t bytes;
    unsigned char filling;
};

static void rewrite(void *context)
{
    struct copy *copy = context;
    memset(copy->written, ++copy->filling, copy->bytes);
}

static void copy_repeatedly(void *context, long times)
{
    struct copy *copy = context;
    while (times--) {
        memcpy(copy->to, copy->from, copy->bytes);
        atomic_signal_fence(memory_order_seq_cst); /* keeps every copy */
    }
}

/* All ranks copy at once, first what they wrote themselves, then what their neighbour wrote. */
static void time_copies(const struct bench_options *options, size_t bytes,
                        struct bench_results *results)
{
    MPI_Win window;
    size_t stride = pgs_round_up(bytes, 4096);
    char *blocks = bench_shared_memory(2 * stride * bench_ranks.size, &window);
    char *mine = blocks + 2 * stride * bench_ranks.rank;
    struct copy copy = {.to = mine + stride, .from = mine, .written = mine, .bytes = bytes};
    const struct bench_trial trial = {CONTENDER, &copy, copy_repeatedly, rewrite};
    bench_alternate(options, &trial, 1, "memcpy", bytes, results);
    copy.from = blocks + 2 * stride * ((bench_ranks.rank + 1) % bench_ranks.size);
    bench_alternate(options, &trial, 1, "memcpy_from_peer", bytes, results);
    PMPI_Win_free(&window);
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    if (bench_ranks.size < 2 || !bench_ranks.one_node || bench_ranks.crowded)
        bench_fail("--limits needs two or more ranks on one node, and a CPU for each");
    time_round_trip(options, results);
    for (size_t i = 0; i < options->size_count; i++) {
        bench_progress(options, i + 1, options->size_count, "memcpy", options->sizes[i]);
        time_copies(options, options->sizes[i], results);
    }
}

const struct bench_mode bench_limits_mode = {
    .name = "limits",
    .help = "the machine's limits: a cache line's round trip, and memcpy",
    .sizes = "32K,1M,16M",
    .figure = BENCH_BANDWIDTH,
    .run = run,
};
