/* A samples file has one line per sample: contender, row name, bytes, seconds and, if it is known,
 * the distance. */
#ifndef BENCH_SAMPLES_H
#define BENCH_SAMPLES_H

#include <stdio.h>

#include "tools/bench/results.h"

/* No contender's name has these, so none needs escaping in a samples file, JSON or SVG. */
#define BENCH_NOT_IN_NAMES "\"\\<& \t\n"

void bench_samples_save(const struct bench_results *results, FILE *file);
void bench_samples_load(struct bench_results *results, const char *path);

#endif
