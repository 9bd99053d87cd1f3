/* The collectives through pgshim and through the host. */
#include "tools/bench/contenders.h"
#include "tools/bench/modes.h"

static void run(const struct bench_options *options, struct bench_results *results)
{
    struct bench_contender contenders[] = {bench_pgshim, bench_host};
    if (options->alone)
        contenders[0].name = options->alone;
    bench_collectives(options, contenders, options->alone ? 1 : 2, results);
}

const struct bench_mode bench_grid_mode = {
    .name = "grid",
    .help = "a barrier, and eight collectives at five sizes (default)",
    .sizes = "8,1K,32K,1M,16M",
    .run = run,
};

/* Half of the sizes are no power of two. */
const struct bench_mode bench_sweep_mode = {
    .name = "sweep",
    .help = "the same at the sizes in between, to find cliffs",
    .sizes = "4,8,16,32,48,64,96,128,192,256,384,512,768,1K,1536,2K,3K,4K,6K,8K,12K,16K,24K,32K,"
             "48K,64K,96K,128K,192K,256K,384K,512K,768K,1M,1536K,2M,3M,4M,6M,8M,12M,16M",
    .run = run,
};
