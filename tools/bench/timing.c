#include "tools/bench/timing.h"

#include <math.h>
#include <stdio.h>

#include "tools/bench/ranks.h"

static double time_batch(const struct bench_trial *trial, long calls)
{
    if (trial->prepare)
        trial->prepare(trial->context);
    bench_sync();
    double start = bench_now();
    trial->repeat(trial->context, calls);
    return bench_span(start, bench_now());
}

/* Seconds per call, from batches that together last about `budget`: a count would not do, since a
 * call takes anything from 50 ns to a second. The first call refills the caches after the other
 * contender, and counts only if there is no time for another. */
static double time_calls(const struct bench_trial *trial, double budget)
{
    double began = bench_now(), first = time_batch(trial, 1), seconds = 0;
    long calls = 0, batch = 1;
    while (bench_max(bench_now() - began) < budget) {
        if (!trial->prepare)
            batch *= 2;
        seconds += time_batch(trial, batch);
        calls += batch;
    }
    return calls ? seconds / (double)calls : first;
}

/* The best of a few short runs, so that an interrupt does not count. */
static double distance(void)
{
    enum {
        RUNS = 4,
        BARRIERS = 64
    };
    if (bench_ranks.size == 1 || !bench_ranks.one_node || bench_ranks.crowded)
        return 0;
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = bench_now();
        for (int i = 0; i < BARRIERS; i++)
            bench_sync();
        best = fmin(best, (bench_now() - start) / BARRIERS);
    }
    return best;
}

static struct bench_sample sample(const struct bench_trial *trial, double budget)
{
    double before = distance(), seconds = time_calls(trial, budget), after = distance();
    bool steady = fmax(before, after) < BENCH_FARTHER * fmin(before, after);
    return (struct bench_sample){seconds, steady ? (before + after) / 2 : 0};
}

void bench_alternate(const struct bench_options *options, const struct bench_trial *trials,
                     int count, const char *name, size_t bytes, struct bench_results *results)
{
    struct bench_sample first[BENCH_MAX_CONTENDERS];
    for (int i = 0; i < count; i++)
        first[i] = sample(&trials[i], options->seconds);
    for (int round = 0; round < options->rounds; round++)
        for (int i = 0; i < count; i++) {
            /* The order turns, so that no contender always follows the same one. */
            int at = (round + i) % count;
            bool slow = options->patience > 0 && first[at].seconds > options->patience;
            if (!slow || round == 0)
                bench_results_add(results, trials[at].contender, name, bytes,
                                  slow ? first[at] : sample(&trials[at], options->seconds));
        }
}

void bench_progress(const struct bench_options *options, size_t done, size_t total,
                    const char *name, size_t bytes)
{
    if (options->quiet || bench_ranks.rank != 0)
        return;
    char size[BENCH_TEXT];
    fprintf(stderr, "pgshim: [%zu/%zu] %s %s\n", done, total, name, bench_size_text(bytes, size));
}
