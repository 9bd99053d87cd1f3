/* A mode is one kind of measurement. To add one: a file that defines it, and a row in modes.c. */
#ifndef BENCH_MODES_H
#define BENCH_MODES_H

#include "tools/bench/options.h"
#include "tools/bench/print.h"

struct bench_mode {
    const char *name; /* the flag, without its dashes */
    const char *help;
    const char *sizes; /* the default of --sizes, or NULL */
    bool doubles;      /* sizes must be whole doubles */
    bool takes_file;
    unsigned patterns; /* a bit for each bench_pattern_at that it has */
    enum bench_figure figure;
    size_t small; /* if not 0, rows up to this size get a mean of their own */
    /* Collective, while MPI runs. Rank 0's results are printed. */
    void (*run)(const struct bench_options *options, struct bench_results *results);
    /* Optional: starts MPI in place of MPI_Init. */
    void (*start)(void);
};

/* The first is the default; ends with NULL. */
extern const struct bench_mode *const bench_modes[];

extern const struct bench_mode bench_grid_mode, bench_sweep_mode, bench_overheads_mode,
    bench_limits_mode, bench_tune_mode;
extern const struct bench_mode bench_alltoallv_mode;
extern const struct bench_mode bench_messages_mode, bench_second_grid_mode, bench_datatypes_mode;
extern const struct bench_mode bench_native_mode;
extern const struct bench_mode bench_device_mode;

#endif
