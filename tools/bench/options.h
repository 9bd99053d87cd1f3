/* The command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "tools/bench/results.h"

#define BENCH_MAX_SIZES 128

struct bench_options {
    const struct bench_mode *mode;
    unsigned collectives;          /* a bit for each enum bench_coll */
    unsigned patterns;             /* and for each bench_pattern_at */
    size_t sizes[BENCH_MAX_SIZES]; /* rising, and whole floats */
    size_t size_count;
    int rounds;
    double seconds;  /* of one sample */
    double patience; /* if not 0, a call that takes longer than this is timed only once */
    enum bench_distance distance;
    bool mpi_memory, json, quiet;
    bool reads_results; /* within the time of a collective */
    const char *alone;  /* time only the MPI_* names, and give them this name */
    const char *title, *svg, *save, *load;
    const char *file; /* the argument of a mode that takes one, or NULL */
};

/* Ends the process after --help, --version or a mistake. */
struct bench_options bench_options_parse(int argc, char **argv);

#endif
