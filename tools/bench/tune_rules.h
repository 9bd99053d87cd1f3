/* Turns the times of all algorithms into selection rules. */
#ifndef BENCH_TUNE_RULES_H
#define BENCH_TUNE_RULES_H

#include "algos/select/tuning.h"
#include "tools/bench/collectives.h"

typedef const struct pgs_algorithm *bench_chooser(enum bench_coll coll, size_t bytes);

struct bench_tune_tally {
    size_t added; /* rules */
    size_t noisy; /* rows that got no rule, because their times cannot be trusted */
};

/* The first contender of `results` is the built-in choice, which `built_in` names, and the others
 * are algorithms. For the collectives in `results`, replaces the rules that `tuning` has for
 * exactly these `facts`. The new rules go first, so that no other hides them. */
struct bench_tune_tally bench_tune_rules(struct pgs_tuning *tuning,
                                         const struct bench_results *results,
                                         const struct pgs_facts *facts, bench_chooser *built_in);

#endif
