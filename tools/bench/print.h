/* Results as a table, as JSON and as a chart. */
#ifndef BENCH_PRINT_H
#define BENCH_PRINT_H

#include <stdio.h>

#include "tools/bench/results.h"

/* What follows the contenders' times in a table. */
enum bench_figure {
    BENCH_SPEEDUP,  /* over the best rival, with the geometric mean and the worst row */
    BENCH_OVERHEAD, /* what the subject adds to the best rival's time */
    BENCH_BANDWIDTH
};

/* A title is plain text without quotes, backslashes or markup. Unless `small` is 0, the speedups
 * up to that size also get a mean of their own. */
void bench_print_table(const struct bench_results *results, enum bench_figure figure, size_t small,
                       const char *title, FILE *file);
void bench_print_json(const struct bench_results *results, const char *title, FILE *file);

/* Bars of the speedups; there must be at least one. */
void bench_print_chart(const struct bench_results *results, const char *title, FILE *file);

#endif
