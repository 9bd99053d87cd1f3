/* Times anything that all ranks do together. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include "tools/bench/options.h"
#include "tools/bench/results.h"

/* One contender's way to do the thing. */
struct bench_trial {
    const char *contender;
    void *context;
    /* Does it `times` times in a row. */
    void (*repeat)(void *context, long times);
    /* Optional: untimed work before every call. `times` is then always 1. */
    void (*prepare)(void *context);
};

/* Collective. Warms the trials up, takes a sample of each in turn for options->rounds rounds, and
 * adds the seconds per call to the row (name, bytes) of `results`. */
void bench_alternate(const struct bench_options *options, const struct bench_trial *trials,
                     int count, const char *name, size_t bytes, struct bench_results *results);

/* Tells on stderr that the row (name, bytes) is step `done` of `total`. */
void bench_progress(const struct bench_options *options, size_t done, size_t total,
                    const char *name, size_t bytes);

#endif
