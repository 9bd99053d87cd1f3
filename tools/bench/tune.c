/* Times every algorithm and the host, and writes a rule wherever one beats the built-in choice. */
#include <unistd.h>

#include "algos/select/tuning.h"
#include "tools/bench/engine.h"
#include "tools/bench/modes.h"
#include "tools/bench/ranks.h"
#include "tools/bench/tune_rules.h"
#include "tools/tuning_writer.h"

static struct pgs_tuning tuning;

/* The library stays asleep: this mode runs its own engine. */
static void start(void)
{
    PMPI_Init(NULL, NULL);
}

static void save(const char *path)
{
    char comment[PGS_RULE_TEXT];
    snprintf(comment, sizeof comment,
             "Written by pgshim-bench " PACKAGE_VERSION " --tune on %s.\n"
             "Each rule names what was clearly faster here than pgshim's built-in choice.\n"
             "Tuning into this file again replaces only the rules for that number of ranks.",
             pgs_host.version);
    struct pgs_error error;
    if (!pgs_tuning_write(path, comment, tuning.rules, tuning.count, &error))
        bench_fail("%s", error.text);
}

/* Finds out before the measuring, not after it, that the file is of another kind or out of reach.
 */
static void open_file(const char *path)
{
    struct pgs_error error;
    if (access(path, F_OK) != 0)
        save(path);
    else if (!pgs_tuning_read(&tuning, path, &error))
        bench_fail("will not replace %s: %s", path, error.text);
}

static void run(const struct bench_options *options, struct bench_results *results)
{
    const char *path = options->file ? options->file : "tuning.conf";
    if (options->mpi_memory || options->alone)
        bench_fail("--tune takes neither --memory mpi nor --alone");
    const struct pgs_facts *facts = bench_engine_start();
    if (bench_ranks.rank == 0)
        open_file(path);

    struct bench_contender contenders[BENCH_MAX_CONTENDERS] = {bench_engine_contender(NULL)};
    int count = 1;
    for (; count < BENCH_MAX_CONTENDERS && pgs_algorithms[count - 1]; count++)
        contenders[count] = bench_engine_contender(pgs_algorithms[count - 1]);
    /* An algorithm that leaves the result in another core's cache only moves the cost. */
    struct bench_options reading = *options;
    reading.reads_results = true;
    bench_collectives(&reading, contenders, count, results);

    if (bench_ranks.rank == 0) {
        struct bench_tune_tally tally =
            bench_tune_rules(&tuning, results, facts, bench_engine_default);
        save(path);
        pgs_say("wrote %zu rule%s for %d ranks; use them with PGSHIM_TUNING=%s", tally.added,
                tally.added == 1 ? "" : "s", facts->size, path);
        if (tally.noisy)
            pgs_say("%zu of %zu cells were too noisy to judge; tune again when the machine is idle",
                    tally.noisy, results->row_count);
    }
    bench_engine_stop();
}

const struct bench_mode bench_tune_mode = {
    .name = "tune",
    .help = "time every algorithm, and write rules to FILE (default: tuning.conf)",
    .sizes = "8,64,256,1K,4K,16K,64K,256K,1M,4M,16M",
    .takes_file = true,
    .run = run,
    .start = start,
};
