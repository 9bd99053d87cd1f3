/* What one message costs when thousands of receives, or of messages, wait to be matched. */
#ifndef BENCH_MATCHING_H
#define BENCH_MATCHING_H

#include "tools/bench/options.h"
#include "tools/bench/results.h"

/* Collective: adds a row for each queue and length, with MPI_* under the name `subject`. */
void bench_matching(const struct bench_options *options, const char *subject,
                    struct bench_results *results);

#endif
