/* The samples of a run, by row and contender, and the figures that follow from them. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "core/base.h"

#define BENCH_MAX_CONTENDERS 32
#define BENCH_TEXT 48

/* The cores of a virtual machine move, and at times share a cache. Samples from one placement say
 * nothing about a contender that met another, so each carries the distance between the ranks. */
struct bench_sample {
    double seconds;
    double distance; /* seconds for the benchmark's own barrier; 0 if unknown or not steady */
};

/* Distances that differ by this factor are different placements. */
#define BENCH_FARTHER 2.5

enum bench_distance {
    BENCH_ANY_DISTANCE,
    BENCH_NEAR,
    BENCH_FAR
};

struct bench_samples {
    struct bench_sample *all; /* by rising seconds */
    size_t count;
};

struct bench_row {
    char name[BENCH_TEXT];
    size_t bytes; /* 0 when the row has no size */
    struct bench_samples samples[BENCH_MAX_CONTENDERS];
};

/* Zero it to start. The contender that was added first is the subject, and the others its rivals.
 * Rows of one name stay together, by rising size. Names contain no blanks. */
struct bench_results {
    char contenders[BENCH_MAX_CONTENDERS][BENCH_TEXT];
    int contender_count;
    struct bench_row *rows;
    size_t row_count;
};

void bench_results_add(struct bench_results *results, const char *contender, const char *name,
                       size_t bytes, struct bench_sample sample);

/* Keeps the samples of one placement, and returns how many. If there was only one, it is near. */
size_t bench_results_keep(struct bench_results *results, enum bench_distance distance);

void bench_results_free(struct bench_results *results);

/* NAN without samples. */
double bench_median(const struct bench_row *row, int contender);

/* The rival with the lowest median, or -1. */
int bench_best_rival(const struct bench_row *row);

/* The best rival's median over the subject's; NAN if either is missing. */
double bench_speedup(const struct bench_row *row);

struct bench_summary {
    size_t rows; /* that have a speedup; the rest is set only if there are any */
    double geometric_mean;
    const struct bench_row *worst;
};

/* Of the rows up to `most_bytes`. */
struct bench_summary bench_summarize(const struct bench_results *results, size_t most_bytes);

/* "32KiB"; empty for 0. */
const char *bench_size_text(size_t bytes, char text[BENCH_TEXT]);

#endif
