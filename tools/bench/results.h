/* The samples of a run, by row and contender, and the figures that follow from them. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include <stdio.h>

#include "core/base.h"

#define BENCH_MAX_CONTENDERS 32
#define BENCH_TEXT 48

struct bench_samples {
    double *seconds; /* sorted */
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
                       size_t bytes, double seconds);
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

struct bench_summary bench_summarize(const struct bench_results *results);

/* A samples file has one line per sample: contender, row name, bytes, seconds. */
void bench_results_save(const struct bench_results *results, FILE *file);
void bench_results_load(struct bench_results *results, const char *path);

/* "32KiB"; empty for 0. */
const char *bench_size_text(size_t bytes, char text[BENCH_TEXT]);

#endif
